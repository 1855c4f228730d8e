"""Just past the limits that no feature's own tests reach."""

import json
import time

import pytest
from bs4 import BeautifulSoup

from athlete.boundary import admission, intake
from athlete.builtin import editing, shell
from athlete.documents import markup
from athlete.errors import UsageError
from athlete.ledger import fact_index, inbox, people, terms
from athlete.messages import Inbound
from athlete.providers import client
from athlete.workspace.snapshots.git import Git
from tests.fakes.model import Raw, Say, call, chat_events, encoded, raw_call, use
from tests.inside import GUEST, OWNER
from tests.memory.conftest import Person


def messages(user, texts, **details):
    return [Inbound(f"{user}{n}", user, it, time.time(), **details) for n, it in enumerate(texts)]


async def test_a_guests_flood_is_turned_away_with_one_notice_but_the_owners_is_not(inside, model):
    await inside.start()
    most = admission._LARGEST_BACKLOG
    flood = [f"<{n}>" for n in range(most + 50)]
    model.will("Taken", "Taken")
    await inside.channel.receive(messages(GUEST, flood), {})
    assert "newer ones are not acted on" in await inside.hears(GUEST)
    assert await inside.hears(GUEST) == "Taken"
    assert f"<{most - 1}>" in str(model.requests) and f"<{most}>" not in str(model.requests)
    await inside.channel.receive(messages(OWNER, flood), {})
    assert await inside.hears() == "Taken" and flood[-1] in str(model.heard())


async def test_a_guests_commands_cannot_fill_the_outbox_and_stop_still_works(inside, install):
    await inside.start()
    most = admission._LARGEST_BACKLOG
    await inside.channel.receive(messages(GUEST, ["/todos"] * (most + 50) + ["/stop"]), {})
    kinds = [it for (it,) in install.rows("SELECT kind FROM outbox ORDER BY id")]
    assert kinds == ["reply"] * most + ["notice", "reply"]


async def test_a_paste_with_no_end_becomes_several_messages(inside, model, monkeypatch):
    monkeypatch.setattr(inbox, "_LONGEST_PASTE", 10_000)
    await inside.start()
    await inside.channel.receive(messages(OWNER, ["x" * 4096] * 3, cut=True), {})
    await inside.ask("y" * 200)
    assert str(model.heard()).count(", phone]") == 2


async def test_a_message_that_cannot_be_stored_blocks_no_other(inside, model):
    await inside.start()
    first, last = messages(OWNER, ["first", "last"])
    batch = [first, Inbound("odd", OWNER, "odd", 1e300), Inbound("\ud800", "\ud800", "", 0), last]
    assert await inside.channel.receive(batch, {"cursor": {"at": 4}}) == {OWNER}
    assert "could not be read" in await inside.hears() + await inside.hears()
    await inside.at_rest()
    assert "first" in str(model.heard()) and "last" in str(model.heard())
    assert await inside.channel.load("cursor") == {"at": 4}


async def test_a_reply_of_too_many_calls_runs_none(inside, model):
    calls = [call("read_file", path=str(n)) for n in range(client._MOST_CALLS + 1)]
    model.will(Say(calls=calls), "Fewer")
    assert await inside.ask("go") == "Fewer"
    assert not model.heard("tool")


@pytest.mark.parametrize("depth", [300, 100_000])
async def test_deep_json_from_a_model_does_not_spoil_its_session(inside, model, depth):
    deep = "[" * depth + "]" * depth
    first, rest = chat_events(Say("Deep"))
    event = json.dumps({"choices": [{"delta": {"reasoning_details": [{"data": "DEEP"}]}}]})
    stream = encoded([*first, event.replace('"DEEP"', deep), *rest])
    model.will(Say(calls=[raw_call("read_file", f'{{"path": {deep}}}')]), Raw(stream))
    await inside.ask("one")
    assert "Correct the arguments" in model.heard("tool")[0]
    assert "two" in await inside.ask("two")


async def test_huge_arguments_are_refused_by_name(inside, install):
    install.allow_everything()
    with (inside.workspace / "large").open("wb") as file:
        file.truncate(editing._LARGEST_EDITED + 1)
    refusals = {
        "over 100 kB": call("run_shell", command="#" * (shell._LONGEST_COMMAND + 1)),
        "over the 50 MB": call("edit_file", path="large", old="a", new="b"),
        "at most 100 items": call("todo", items=[{"text": "a", "status": "pending"}] * 101),
        "at most 8000 characters": call("schedule", reminder="a" * 8001, cron="0 9 * * *"),
    }
    for expected, result in zip(refusals, await inside.calls(*refusals.values()), strict=True):
        assert expected in result
    terminal = inside.athlete.terminal()
    await terminal.open(inside.workspace)
    with pytest.raises(UsageError, match="Attach it as a file"):
        await terminal.say("a" * (intake.LONGEST_MESSAGE + 1))


async def test_a_name_and_a_search_one_past_their_limits_are_refused(inside):
    assert "up to 60 characters" in await inside.ask("/name " + "n" * 61)
    assert "1 to 200 characters" in await inside.ask("/sessions " + "n" * 201)


async def test_html_that_is_too_deep_is_refused_and_wide_spans_do_not_add_up(inside):
    (inside.workspace / "deep.html").write_text("<html>" + "<div>" * 20_000 + "x")
    assert "nested too deeply" in await inside.use("read_file", path="deep.html")
    page = BeautifulSoup("<table>" + "<tr><td colspan=1000 rowspan=1000>x" * 5, "lxml")
    assert len(markup.grid(page.table)[-1]) == markup._WIDEST_SPAN + 4


async def test_a_snapshot_whose_git_takes_too_long_is_told_of(inside, install, model, monkeypatch):
    run = Git._run
    monkeypatch.setattr(Git, "_run", lambda *it, **more: run(*it, **more | {"seconds": 0}))
    install.allow_everything()
    model.will(use("write_file", path="f", content="x"), "Done")
    assert "cannot be undone" in await inside.ask("go")
    assert await inside.hears() == "Done"


async def test_a_search_of_memory_goes_by_its_rarest_words(inside):
    rare, person = [f"rare{letter}x" for letter in "abcdefghijklmnop"], Person(inside)
    assert len(rare) == fact_index._MOST_TERMS
    for text in (" ".join(rare), "I like plums", "We sell plums"):
        await person.tells(text)

    async def found(words):
        query = terms.of(" ".join([*words, "plums"]))
        return len(await inside.athlete._desk.ledger.read(fact_index.search, people.OWNER, query))

    assert (await found(rare[1:]), await found(rare)) == (3, 1)
