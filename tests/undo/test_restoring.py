"""What comes back, and what is left alone."""

import os

import pytest

from tests.repository import git


def repository(folder):
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-m", "First"]):
        git(folder, *arguments)


async def test_deleting_everything_is_undone_byte_for_byte(work):
    odd = ["-rf", ":(top)x", "a\nb", 'q"\\*', " space ", "git~1", os.fsdecode(b"\xff\xfe")]
    work.write(dict.fromkeys(odd, "odd"))
    work.write(
        {
            ".gitattributes": "* text=auto eol=lf ident\n*.txt working-tree-encoding=UTF-16\n",
            "windows.txt": b"\xef\xbb\xbfone\r\ntwo\n$Id: kept $\r\n",
            "报告/季度 一.md": "收入".encode("gbk"),
            "deep/er/data.bin": bytes(range(256)) * 999,
            "empty": "",
            "run.sh": "#!/bin/sh\n",
        }
    )
    (work.root / "run.sh").chmod(0o755)
    (work.root / "link").symlink_to("deep/er")
    (work.root / "dangling").symlink_to("/no/such/place")
    before = work.state()

    await work.turn("find . -mindepth 1 -delete")
    assert not work.state()
    reply = await work.ask("/undo")

    assert work.state() == before
    assert "报告/季度 一.md" in reply
    assert '"a\\nb"' in reply
    assert "Git-ignored files" in reply


async def test_so_many_files_that_they_are_packed_come_back_too(work):
    work.write({f"{number % 9}/{number}": f"{number}\r\n" for number in range(600)})
    (work.root / "link").symlink_to("0/0")
    before = work.state()
    await work.turn("rm -r ./*")
    assert "and 571 more" in await work.ask("/undo")
    assert work.state() == before


async def test_the_workspace_folder_itself_comes_back(work):
    work.write({"a": "1"})
    await work.turn(f"rm -rf {work.root}")
    await work.ask("/undo")
    assert work.text("a") == "1"


async def test_files_folders_and_links_that_swapped_places_go_back_and_forth(work):
    work.write({"file": "1", "folder/inner/a": "2", "linked/b": "3", "tool": "4", "hollow": "5"})
    before = work.state()
    await work.turn(
        "rm -r file folder linked hollow; mkdir -p file/x hollow; echo 5 > file/x/y; "
        "echo 6 > folder; ln -s file linked; chmod +x tool"
    )
    after = work.state()
    assert "Left alone" not in await work.ask("/undo")
    assert work.state() == before
    assert "Left alone" not in await work.ask("/redo")
    assert work.state() == after


async def test_repositories_are_plain_files_and_their_own_state_is_untouched(work):
    work.write({"top": "1", "lib/code": "2", "lib/vendor/deep": "3", "fresh/new": "4"})
    repository(work.root / "lib/vendor")
    repository(work.root / "lib")
    git(work.root, "init")
    git(work.root / "fresh", "init")
    before = work.state()
    await work.turn("rm top lib/code lib/vendor/deep fresh/new")
    await work.ask("/undo")
    assert work.state() == before


async def test_nothing_planted_in_git_settings_or_on_the_path_runs(work, install, tmp_path):
    ran = tmp_path / "ran"
    work.write({"bin/git": f"#!/bin/sh\ntouch {ran}\n", "a": "1", ".gitattributes": "* filter=x"})
    (planted := work.root / "bin/git").chmod(0o755)
    git(work.root, "init")
    config = (
        f'[core]\nfsmonitor={planted}\n[diff]\nexternal={planted}\n[filter "x"]\nclean={planted}'
    )
    for path in (work.root / ".git/config", install.user_home / ".gitconfig"):
        path.write_text(config)
    install.env["PATH"] = f"{planted.parent}:{install.env['PATH']}"
    install.env["GIT_EXTERNAL_DIFF"] = str(planted)

    await work.turn("echo 2 > a")
    assert "+2" in await work.ask("/diff")
    await work.ask("/undo")
    assert work.text("a") == "1"
    assert not ran.exists()


async def test_what_was_edited_since_is_named_and_kept(work):
    work.write({"changed": "1", "deleted": "1", "gone": "1", "other": "1"})
    await work.turn("for f in changed added gone other; do echo 2 > $f; done; rm deleted")
    work.write({"changed": "mine", "added": "mine", "deleted": "mine", "unrelated": "mine"})
    (work.root / "gone").unlink()

    reply = await work.ask("/undo")

    assert "edited since:\n  added\n  changed\n  deleted\n  gone\n" in reply
    mine = dict.fromkeys(["changed", "added", "deleted", "unrelated"], (b"mine", False))
    assert work.state() == mine | {"other": (b"1", False)}


async def test_nothing_is_restored_through_a_link(work, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "added").write_text("2\n")
    work.write({"folder/deleted": "1"})
    await work.turn("rm folder/deleted; echo 2 > folder/added")
    (work.root / "folder").rename(work.root / "moved")
    (work.root / "folder").symlink_to(outside)

    assert "edited since:\n  folder/added\n  folder/deleted" in await work.ask("/undo")
    assert work.state(outside) == {"added": (b"2\n", False)}


@pytest.mark.parametrize("command", ["rm .gitignore venv/.gitignore", "echo a > .gitignore"])
async def test_changing_what_is_ignored_loses_no_file(work, command):
    work.write({".gitignore": "build/\n*.log\n", "venv/.gitignore": "*\n", "a": "1"})
    work.write({"build/out": "kept", "x.log": "kept", ":y.log": "kept", "venv/lib": "kept"})
    before = work.state()
    await work.turn(f"{command}; echo 2 > a; touch new")
    await work.ask("/undo")
    assert work.state() == before


async def test_ignored_files_are_left_out(work):
    work.write({".gitignore": "*.log\n", "a": "1", "x.log": "1"})
    await work.turn("rm a x.log")
    await work.ask("/undo")
    assert set(work.state()) == {".gitignore", "a"}


async def test_a_file_that_was_too_large_is_named_and_not_taken_for_new(work, install):
    install.env["ATHLETE_UNDO__MAX_FILE_MB"] = "1"
    work.write({"video": b"x" * 1_000_001})
    await work.turn("echo cut > video; touch new")
    assert "Too large for a snapshot, or unreadable:\n  video" in await work.ask("/undo")
    assert work.state() == {"video": (b"cut\n", False)}


async def test_private_files_stay_private(work):
    work.write({".env": "A=1", "notes": "1"})
    (work.root / "notes").chmod(0o600)
    await work.turn("rm .env; echo 2 > notes")
    await work.ask("/undo")
    assert {(work.root / it).stat().st_mode & 0o777 for it in (".env", "notes")} == {0o600}


async def test_athletes_state_in_a_broad_workspace_is_left_out(work, install, tmp_path):
    install.env["ATHLETE_WORKSPACE"] = str(tmp_path)
    await work.turn("touch new")
    reply = await work.ask("/undo")
    assert "Removed:\n  new\nGit-ignored" in reply
    assert "state/" not in reply


async def test_undo_asks_before_it_removes_what_was_moved_out_of_an_ignored_folder(work, inside):
    work.write({".gitignore": "data/\n", "data/db": "precious", "a": "1"})
    for name in ("data/db", "a"):
        os.utime(work.root / name, (0, 0))
    await work.turn("mv a b")
    assert "Restored:\n  a" in await work.ask("/undo")
    await work.turn("mv data moved; touch new")
    assert "maybe the only copy:\n  moved/db" in await work.ask("/undo")
    assert work.text("moved/db") == "precious"


async def test_what_is_restored_has_reached_the_disk(work, monkeypatch):
    work.write({"deep/er/a": "1"})
    await work.turn("rm -r deep")
    synced = set()
    monkeypatch.setattr("os.fsync", lambda it: synced.add(os.fstat(it).st_ino))
    await work.ask("/undo")
    assert {(work.root / it).stat().st_ino for it in ("deep/er/a", "deep/er", "deep", "")} <= synced
