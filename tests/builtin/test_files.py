import os
import re

import pytest

from athlete.builtin import editing, search
from athlete.redaction import PLACEHOLDER
from tests.fakes.model import KEY, Say, call
from tests.fakes.server import until

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


async def test_a_file_is_written_read_and_edited(inside):
    await inside.use("write_file", path="a/b.txt", content="one\ntwo\n")
    assert await inside.use("read_file", path="a/b.txt") == "one\ntwo\n"
    await inside.use("edit_file", path="a/b.txt", old="two", new=r"2 \1")
    await inside.use("edit_file", path="a/b.txt", old="one", new="1")
    assert (inside.workspace / "a/b.txt").read_text() == "1\n2 \\1\n"


async def test_an_edit_fails_clearly_on_a_missing_ambiguous_or_stale_match(inside):
    (file := inside.workspace / "f").write_text("x\ny\nx\naaa\n")
    assert "is not in f" in await inside.use("edit_file", path="f", old="z", new="")
    assert "at lines 1 and 3" in await inside.use("edit_file", path="f", old="x", new="")
    assert "more than once" in await inside.use("edit_file", path="f", old="aa", new="")
    assert "2 replacements" in await inside.use("edit_file", path="f", old="x", new="w", all=True)
    file.write_text("y, as the person left it")
    assert "changed since" in await inside.use("edit_file", path="f", old="y", new="")
    assert "changed since" in await inside.use("write_file", path="f", content="")
    assert file.read_text() == "y, as the person left it"
    await inside.use("read_file", path="f")
    assert "1 replacement" in await inside.use("edit_file", path="f", old="y", new="z")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
async def test_a_file_keeps_its_encoding_line_ends_and_mode(inside, encoding):
    (file := inside.workspace / "f.csv").write_bytes("日期,金额\r\n周一,3\r\n".encode(encoding))
    file.chmod(0o750)
    assert await inside.use("read_file", path="f.csv") == "日期,金额\n周一,3\n"
    assert await inside.use("search_files", pattern="^周一,3$") == "f.csv:2: 周一,3"
    await inside.use("edit_file", path="f.csv", old="金额\n周一", new="价格\n周二")
    assert file.read_bytes() == "日期,价格\r\n周二,3\r\n".encode(encoding)
    assert file.stat().st_mode & 0o777 == 0o750


async def test_no_file_tool_leaves_the_workspace(inside, tmp_path):
    inside.install.allow_everything()
    (outside := tmp_path / "outside").mkdir()
    (outside / "f").write_text("private")
    (inside.workspace / "folder").symlink_to(outside)
    (inside.workspace / "file").symlink_to(outside / "f")
    (inside.workspace / "dangling").symlink_to(outside / "new")
    for path in ("../outside/f", str(outside / "f"), "folder/f", "file", "dangling", "~/x"):
        results = await inside.calls(
            call("read_file", path=path),
            call("write_file", path=path, content="x"),
            call("edit_file", path=path, old="private", new="x"),
            call("search_files", path=path),
            call("send_file", path=path),
        )
        assert all("outside the workspace" in result for result in results), path
    assert await inside.use("search_files", pattern="private") == "Nothing found."
    assert [(it.name, it.read_text()) for it in outside.iterdir()] == [("f", "private")]


async def test_the_state_is_out_of_reach_even_inside_the_workspace(inside, tmp_path):
    inside.install.env["ATHLETE_WORKSPACE"] = str(tmp_path)
    (inside.install.home / ".env").write_text("NOTE=private")
    assert "outside the workspace" in await inside.use("read_file", path="state/.env")
    assert await inside.use("search_files", pattern="private") == "Nothing found."


async def test_what_is_not_a_text_file_is_refused_with_the_reason(inside):
    os.mkfifo(inside.workspace / "pipe")
    (inside.workspace / "blob").write_bytes(bytes(range(256)) * 4)
    (inside.workspace / "loop").symlink_to("loop")
    paths = ("pipe", "blob", "missing", "loop", "a\0b")
    results = await inside.calls(*(call("read_file", path=path) for path in paths))
    assert all(result.startswith("Error: ") for result in results)
    assert "not a regular file" in results[0]
    assert "not text" in results[1]
    assert "does not exist" in results[2]


async def test_paging_reaches_every_character(inside):
    text = "".join(f"line {n}\n" for n in range(5000)) + "x" * 45_000 + "\nend"
    (inside.workspace / "long").write_text(text)
    offset, seen = 1, ""
    while offset:
        page = await inside.use("read_file", path="long", offset=offset)
        more = re.search(r"\[Lines \d+ to \d+\. For more, read with offset=(\d+)\.\]$", page)
        offset, seen = more and int(more[1]), seen + page[: more and more.start()]
    assert seen.replace("\n", "") == text.replace("\n", "")


async def test_an_image_reaches_the_model_as_it_was_when_read(inside, model):
    (inside.workspace / "a.png").write_bytes(PNG)
    await inside.use("read_file", path="a.png")
    shown = model.requests[-1]["messages"][-1]
    assert shown["content"][-1]["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
    (inside.workspace / "a.png").unlink()
    await inside.ask("again")
    assert shown in model.requests[-1]["messages"]


async def test_a_secret_is_neither_shown_nor_overwritten_by_its_mask(inside):
    (file := inside.workspace / "app.conf").write_text(f"KEY={KEY}\n")
    shown = await inside.use("read_file", path="app.conf")
    assert shown == f"KEY={PLACEHOLDER}\n"
    assert await inside.use("search_files", pattern=KEY[:12]) == "Nothing found."
    assert "real secret" in await inside.use("write_file", path="app.conf", content=shown + "X=1")
    assert "holds a secret" in await inside.use("send_file", path="app.conf")
    assert file.read_text() == f"KEY={KEY}\n"


async def test_search_filters_by_glob_and_skips_what_git_ignores(inside):
    for name in ("a.py", "b.txt", "src/c.py", "src/d.js", "out/e.py", ".git/f.py"):
        (path := inside.workspace / name).parent.mkdir(exist_ok=True)
        path.write_text("first\nneedle here\n")
    (inside.workspace / ".gitignore").write_text("out/\n!\n")
    found = await inside.use("search_files", pattern="ne+dle", glob="*.py")
    assert found == "a.py:2: needle here\nsrc/c.py:2: needle here"
    assert await inside.use("search_files", glob="src/*.{py,js}") == "src/c.py\nsrc/d.js"
    assert await inside.use("search_files", path="out") == "out/e.py"
    assert "not a valid regular expression" in await inside.use("search_files", pattern="(")


async def test_search_says_when_it_shows_only_some(inside):
    (inside.workspace / "many").write_text("hit\n" * 500)
    assert (await inside.use("search_files", pattern="hit")).endswith("Narrow the search.]")


async def test_search_says_what_it_passed_over_and_when_it_ran_out_of_time(inside, monkeypatch):
    (file := inside.workspace / "f").write_text("a" * 60 + "!")
    with monkeypatch.context() as patch:
        patch.setattr(search, "_SECONDS", 0.05)
        assert "Stopped after" in await inside.use("search_files", pattern="^(a|aa)+$")
    os.truncate(file, 50_000_001)
    assert "f was not searched: it is over 50 MB" in await inside.use("search_files", pattern="a")


async def test_a_large_file_is_searched_in_pieces_and_edited_apart(inside, monkeypatch):
    monkeypatch.setattr(search, "_PIECE", 20)
    monkeypatch.setattr(editing, "_EDITED_IN_A_THREAD", 20)
    text = "".join(f"第 {n} 行\r\n" for n in range(1, 41)) + f"{'x' * 15}{KEY}" * 9
    (file := inside.workspace / "f").write_bytes(text.encode("utf-8-sig"))
    found = await inside.use("search_files", pattern=r"^第 \d+ 行$")
    assert found.splitlines() == [f"f:{n}: 第 {n} 行" for n in range(1, 41)]
    for absent in (KEY[:8], "^$"):
        assert await inside.use("search_files", pattern=absent) == "Nothing found."
    assert "1 replacement" in await inside.use("edit_file", path="f", old="39 行\n", new="末\n")
    assert file.read_bytes() == text.replace("39 行", "末").encode("utf-8-sig")


async def test_a_todo_list_has_short_items_and_ten_checks(inside):
    calls = [call("todo", items=[], check=f"true {n}") for n in range(11)]
    inside.model.will(Say(calls=[*calls, call("todo", items=[{"text": "a" * 501}])]))
    await inside.say("go")
    await until(lambda: len(inside.model.requests) == 2)
    *_, tenth, eleventh, long = inside.model.heard("tool")
    assert "Saved" in tenth and "10 checks are set already" in eleventh
    assert "at most 500 characters" in long


async def test_todos_are_kept_for_the_person_to_see(inside):
    await inside.use("todo", items=[{"text": "plan", "status": "done"}, {"text": "build"}])
    await inside.start()
    assert await inside.ask("/todos") == "☑ plan\n☐ build"


@pytest.mark.parametrize(
    ("encoding", "line"),
    [("gb18030", "# 配置文件"), ("gb18030", "张三"), ("cp1252", "café, Müller")],
)
async def test_one_line_in_a_legacy_encoding_is_read_rightly_among_english(inside, encoding, line):
    text = "import os\nprint(os.getcwd())\n" * 300 + line
    (inside.workspace / "f.py").write_bytes(text.encode(encoding))
    assert (await inside.use("read_file", path="f.py")).endswith(line)
