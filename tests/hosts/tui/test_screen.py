import asyncio

from athlete.ledger import journal
from athlete.messages import Input, Reply
from athlete_hosts.tui import app
from tests.fakes.model import KEY, Say, call, use
from tests.fakes.server import until
from tests.skills.folders import skill

UP, LEFT, PAGE_UP, START, END = "\x1b[A", "\x1b[D", "\x1b[5~", "\x1b[1;5H", "\x1b[1;5F"
F2, F4, WHEEL_UP = "\x1bOQ", "\x1bOS", "\x1b[<64;5;5M"


def never(text):
    return Say(text, wait=asyncio.Event())


async def test_a_turn_shows_in_order_and_its_details_fold(screen, model):
    (screen.install.workspace / "a.txt").write_text("old line\nkept line\n")
    read, edit = (
        call("read_file", path="a.txt"),
        call("edit_file", path="a.txt", old="old", new="new"),
    )
    model.will(Say(calls=[read, edit, call("read_file", path="gone")], thinking="Let me see"))
    model.will(Say("It is **fi", finish="length"), "xed** now")
    await screen.open(80, 40)
    text = await screen.ask("repair it", "Receipt")
    order = ["┃ repair it", "Let me see", "✓ read_file", "+1 −1", "-old", "+new", " failed "]
    order += ["It is fixed now", "unchecked", "0% context · 330 tokens"]
    assert sorted(order, key=text.index) == order
    assert text.count("It is") == 1 and "kept line" not in text

    screen.click("✓ read_file")
    await screen.shows("kept line")
    screen.click("✓ read_file")
    await screen.shows("kept line", False)
    screen.type("\x0f")
    await screen.shows("Made 1 replacement")


async def test_thinking_shows_as_it_comes_and_only_once(screen, model):
    thinking = "At first. " + "And more. " * 90 + f"Lastly {KEY[:-3]}"
    model.will(Say("", [call("read_file", path="x")], go := asyncio.Event(), thinking=thinking))
    await screen.open()
    screen.type("go\r")
    text = await screen.shows("Lastly")
    assert "At first" not in text and KEY[:-3] not in text
    go.set()
    text = await screen.shows("Echo")
    assert text.count("▸ Thinking") == 1 and "At first" in text


async def test_no_text_is_markup_or_control_and_no_secret_is_shown(screen, model):
    nasty = "[bold]x[/] [@click=app.quit]y \x1b[2J List<T> :smile:"
    todo = call("todo", items=[{"text": nasty, "status": "active"}])
    model.will(Say(calls=[todo, call("read_file", path=nasty)], thinking=nasty))
    model.will(never(f"{nasty} &#27;[0m {KEY} ▣ end"))
    await screen.open(160, 40)
    screen.paste(nasty)
    screen.type("\r")
    text = await screen.shows("□ end")
    assert text.count("[bold]x[/] [@click=app.quit]y") >= 6
    assert text.count("List<T> :smile:") >= 4
    assert "\x1b" not in text and KEY not in text


async def test_scrolling_back_is_not_dragged_down_by_new_text(screen, model):
    lines = "\n\n".join(f"Line {n}." for n in range(60))
    model.will(Say(lines, [call("read_file", path="x")], go := asyncio.Event(), thinking="So"))
    model.will("The very end")
    await screen.open()
    screen.type("go\r")
    await screen.shows("Line 59.")
    screen.type(WHEEL_UP)
    await screen.shows("Line 59.", False)
    screen.type(PAGE_UP)
    await screen.shows("Line 54.", False)
    before = [it[:20] for it in screen.text.splitlines()[2:17]]
    go.set()
    text = await screen.shows("Message Athlete")
    assert [it[:20] for it in text.splitlines()[2:17]] == before
    screen.type(END)
    await screen.shows("The very end")


async def test_a_resumed_session_shows_all_of_itself_but_draws_only_what_is_in_view(screen):
    await screen.open()
    history = [it for n in range(600) for it in (Input(f"Question {n}?"), Reply(f"Answer {n}."))]
    await screen.athlete._write(journal.append, screen.terminal.session, *history)
    await screen.open(session=screen.terminal.session)
    await screen.shows("Answer 599.")
    assert len(screen.app.timeline.items) < 200
    screen.type(PAGE_UP * 10)
    await until(lambda: len(screen.app.timeline.items) > 100)
    screen.type(START)
    await screen.shows("Question 0?")
    assert len(screen.app.timeline.items) == 1200 and len(screen.app.timeline._drawn) < 200


async def test_typing_steers_and_escape_ends_the_turn_but_not_its_jobs(screen, model):
    screen.install.allow_everything()
    start_job = call("run_shell", command="sleep 60", background=True)
    model.will(Say("Starting", [start_job], go := asyncio.Event()), never("Half a thought"))
    await screen.open(120, 30)
    screen.type("go\r")
    await screen.shows("Starting")
    screen.type("in French\r")
    await screen.shows("joins at the next step")
    go.set()
    await screen.shows("Half a thought")
    assert model.heard()[-1].endswith("in French")
    screen.type("/todos\r")
    text = await screen.shows("No todos.")
    assert text.index("Half a thought") < text.index("No todos.")

    screen.escape()
    text = await screen.shows("interrupted this turn")
    assert text.count("Half a thought") == 1 and "/stop job" in text
    await until(lambda: model.aborted)
    screen.type("/stop\r")
    await screen.shows("/stop job", False)


async def test_escape_kills_the_command_that_the_turn_waits_for(screen, model):
    screen.install.allow_everything()
    model.will(use("run_shell", command="touch begun; sleep 60"))
    await screen.open()
    screen.type("go\r")
    await until((screen.install.workspace / "begun").exists)
    screen.escape()
    jobs = "select status from executions where kind = 'job'"
    await until(lambda: screen.install.rows(jobs) == [("stopped",)])
    assert "again" in await screen.ask("again", "Echo:")


async def test_only_a_deliberate_answer_decides_a_request(screen, model, monkeypatch):
    monkeypatch.setattr(app, "_READING_SECONDS", 0)
    command = "touch made" + "\n# more" * 5 + "\n# the catch"
    model.will(Say(calls=[call("run_shell", command=command)], wait=(go := asyncio.Event())))
    await screen.open(40, 12)
    screen.type("go\ry")
    await screen.shows("Thinking")
    go.set()
    await screen.shows("y⏎ allow")
    screen.type("\r")  # of a word that was begun before the request came
    await screen.shows("answer again")
    screen.type("yay \t\x03" + PAGE_UP + F4)
    assert "Request 1" in await screen.shows("Skills")
    screen.escape()
    await screen.shows("Skills", False)
    screen.type("y\r")  # while part of it is out of view
    await screen.shows("PgDn")
    screen.type("\x1b[6~")
    await screen.shows("the catch")
    assert screen.install.rows("select status from requests") == [("pending",)]
    screen.type("y\r")
    await until((screen.install.workspace / "made").exists)


async def test_each_newline_key_works_and_keys_keep_their_order(screen, model):
    await screen.open()
    screen.type(f"1\n2\x1b\r3\x1b[13;2u4\\\rfve{LEFT}{LEFT}i\r")
    await model.asked()
    assert model.heard()[0].endswith("]\n1\n2\n3\n4\nfive")


async def test_a_big_paste_is_a_label_until_it_is_sent_and_history_outlasts_the_process(
    screen, model
):
    model.default = "Fine"
    await screen.open()
    await screen.ask("remember me", "Fine")
    screen.paste("a row\r" * 5000)
    screen.type(" sum these")
    await screen.shows("[Paste #1: 30,000 characters] sum these")
    screen.type("\r")
    await model.asked(2)
    assert model.heard()[-1].endswith("a row\n" * 5000 + " sum these")
    await screen.shows("▸ more")

    await screen.open()
    await until(lambda: screen.app.composer.earlier)
    screen.type(f"draft{UP}{UP}")
    await screen.shows("│ remember me")
    screen.type("\x1b[B\x1b[B")
    await screen.shows("│ draft")


async def test_files_are_completed_and_attached_and_so_is_a_pasted_image(screen, model, tmp_path):
    (folder := screen.install.workspace / "my notes").mkdir()
    (folder / "计划.txt").write_text("plan")
    (image := tmp_path / "a shot.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(20))
    await screen.open()
    screen.type("me@example.com @nobody 看@my\t\t")
    screen.paste(str(image).replace(" ", "\\ "))
    screen.type("\r")
    [*_, message] = (await model.asked())["messages"]
    assert model.heard()[0].count("[Attached:") == 2 and "计划.txt]" in model.heard()[0]
    assert "image_url" in [it["type"] for it in message["content"]]


async def test_a_message_sent_just_before_leaving_is_kept(screen):
    await screen.open()
    screen.type("last words\r\x04")
    await screen._running
    kept = screen.install.rows("select entry from journal union all select entry from inbox")
    assert "last words" in str(kept)


async def test_commands_complete_and_a_wrong_one_is_explained(screen):
    await screen.open()
    await until(lambda: screen.app.composer.commands)
    screen.type("/sta")
    await screen.shows("Show what is going on")
    screen.type("\t\r")
    await screen.shows("Permissions: workspace-write")
    screen.type("/nope\r")
    await screen.shows("There is no command /nope")


async def test_the_pickers_change_model_and_session_and_install_a_skill(screen, model, tmp_path):
    model.default = "Fine"
    await screen.open(100, 30)
    await screen.ask("about tortoises", "Fine")
    screen.type("/new\r")
    await screen.shows("tortoises", False)
    screen.type(F2)
    await screen.shows("Conversations")
    screen.type("tort\r")
    await screen.shows("┃ about tortoises")

    model.listed = ["served-model"]
    screen.type("/model\r")
    assert "Thinking: high" in await screen.shows("served-model")
    screen.type("other-model\r")
    await screen.shows("Model: other-model")

    screen.type(F4)
    await screen.shows("/review")
    screen.paste(str(skill(tmp_path, "haiku")))
    screen.type("\r")
    await screen.shows("Installed haiku")
    screen.type(F4)
    await screen.shows("Skills")
    screen.type("haiku\r")
    await screen.shows("│ /haiku  ")


async def test_the_board_shows_tasks_with_their_reasons(screen, model):
    tasks = [{"name": "look", "brief": "b", "role": "scout"}]
    tasks.append({"name": "report", "brief": "b", "role": "scout", "after": ["look"]})
    model.will(use("delegate", tasks=tasks))
    model.default = never("")
    await screen.open(60, 20)
    screen.type("go\r")
    await screen.shows("✓ delegate")
    screen.type("\x14")
    text = await screen.shows("○ report")
    assert "● look" in text and "look" in text.partition("○ report")[2]


async def test_dragging_over_text_copies_it(screen, model):
    model.will("你好 copy this please")
    await screen.open()
    text = await screen.ask("go", "copy this")
    y = next(y for y, it in enumerate(text.splitlines(), 1) if "copy this" in it)
    screen.type(f"\x1b[<0;9;{y}M\x1b[<32;12;{y}M\x1b[<32;17;{y}M\x1b[<0;17;{y}m")
    await until(lambda: screen.app.clipboard)
    assert screen.app.clipboard == "copy this"
