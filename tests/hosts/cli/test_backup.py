"""`athlete backup` and its restore."""

import asyncio
import io
import json
import shutil
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from athlete.boundary.backup import packing, restoring
from athlete.config import Home
from athlete.messages import Inbound
from tests.fakes.model import Say, use
from tests.fakes.server import until
from tests.fakes.telegram import TOKEN
from tests.inside import OWNER
from tests.processes import all_dead


@pytest.fixture
def back_up(cli, tmp_path):
    async def made():
        done = await cli("backup", "-o", tmp_path / "my backup.tar.gz")
        assert done.code == 0, done.err
        return Path(done.out.strip())

    return made


def rewritten(archive, *, manifest=None, extra=(), ledger=None):
    """A copy with a changed manifest or ledger, or with more entries."""
    with (
        tarfile.open(archive) as old,
        tarfile.open(copy := archive.with_name("copy"), "w:gz") as new,
    ):
        for entry in old:
            data = old.extractfile(entry).read() if entry.isfile() else b""
            if entry.name.endswith(".json") and manifest:
                data = json.dumps(json.loads(data) | manifest).encode()
            if entry.name.endswith(".sqlite") and ledger:
                data = ledger(data)
            entry.size = len(data)
            new.addfile(entry, io.BytesIO(data))
        for name, kind, link in extra:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, link
            new.addfile(entry)
    return copy


async def test_a_serve_is_backed_up_and_restored_without_being_restarted_by_hand(
    unforked, install, cli, back_up, model, telegram
):
    install.env |= {"ATHLETE_TELEGRAM__TOKEN": TOKEN, "ATHLETE_TELEGRAM__ALLOWED_USERS": "1001"}
    install.allow_everything()
    owner, serve = telegram.person(1001, "Olive"), await install.start("serve")
    owner.says("before the backup")
    await owner.reads("before the backup")
    archive = await back_up()
    assert archive.stat().st_mode & 0o777 == 0o600
    model.will(use("run_shell", command="echo $$ >pid; sleep 100", background=True), "Started")
    owner.says("after the backup")
    await owner.reads("Started")
    pid = await until(lambda: "".join(it.read_text() for it in install.workspace.glob("pid")))
    job = psutil.Process(int(pid))

    done = await cli("backup", "restore", archive, "--yes")

    assert done.code == 0, done.err
    owner.says("what do you know?")
    await owner.reads("what do you know?")
    heard = " ".join(model.heard())
    assert "before the backup" in heard and "after the backup" not in heard
    assert serve.child.returncode is None
    await all_dead(job)
    (kept,) = install.home.glob("backups/replaced-*/control-plane.sqlite")
    assert b"after the backup" in kept.read_bytes()


async def test_nothing_that_was_under_way_happens_again(install, inside, cli, back_up, model):
    install.allow_everything()
    next_year = f"{time.gmtime().tm_year + 2}-01-01T09:00"
    for when in ({"at": next_year}, {"cron": "0 9 1 1 *"}):
        model.will(use("schedule", reminder="stretch", timezone="UTC", **when), "Set")
        await inside.say("remind me")
        while await inside.hears() != "Set":
            pass
    await inside.say("/help")  # whose reply stays unsent
    model.will(
        slow := Say("Paying", use("run_shell", command="echo >>paid").calls, asyncio.Event())
    )
    await inside.say("pay the bill")
    await model.asked(5)
    await inside.close()
    with closing(sqlite3.connect(install.home / "control-plane.sqlite")) as ledger, ledger:
        ledger.execute("update schedules set next_run = 1")
    archive, sent_at = await back_up(), time.time() - 5
    slow.wait.set()

    done = await cli("backup", "restore", archive, stdin="y\n")

    assert "now stopped: 1" in done.out and "`athlete outbox`: 1" in done.out
    await inside.start()
    replayed = [Inbound(key, OWNER, "pay the other bill", sent_at) for key in "ab"]
    await inside.channel.receive(replayed, {})
    assert "restored from a backup" in await inside.hears()
    assert "still there?" in await inside.ask("still there?")
    assert len(model.requests) == 6 and "other bill" not in str(model.requests)
    assert not (install.workspace / "paid").exists()
    assert install.rows("select status, next_run > 1 from schedules") == [
        ("paused", 0),
        ("active", 1),
    ]


async def test_a_new_machine_gets_the_files_and_rows_that_point_to_them(
    install, inside, cli, back_up, tmp_path
):
    (install.home / ".env").write_text("SOME_KEY=abc\n")
    (dotfiles := tmp_path / "dotfiles.json").write_text('{"role": "coding"}')
    (install.home / "config.json").symlink_to(dotfiles)
    (install.workspace / "报告.txt").write_text("report")
    await inside.start()
    await inside.use("write_file", path="new.txt", content="new")
    (scripts := install.home / "skills/mine/scripts").mkdir(parents=True)
    (scripts / "run").touch(0o755)
    (scripts / "link").symlink_to("run")
    terminal = inside.athlete.terminal()
    await terminal.open(install.workspace)
    await terminal.say("read it", [install.workspace / "报告.txt"])
    await inside.at_rest()
    (install.home / "local").mkdir()
    archive = await back_up()
    await inside.close()
    shutil.rmtree(old := install.home)
    install.env["ATHLETE_HOME"] = str(home := tmp_path / "new home")
    install.home = home

    assert (await cli("backup", "restore", archive, "--yes")).code == 0

    (attached,) = home.glob("sessions/*/**/报告.txt")
    journal = " ".join(it for (it,) in install.rows("select entry from journal"))
    assert str(attached) in journal and str(old) not in journal
    assert (await cli("config", "get", "role")).out == "coding\n"
    assert (home / ".env").stat().st_mode & 0o777 == 0o600 and not (home / "local").exists()
    assert (home / "skills/mine/scripts/link").stat().st_mode & 0o100
    assert (await cli("undo")).code == 0 and not (install.workspace / "new.txt").exists()


async def test_damaged_unsafe_and_newer_archives_change_nothing(install, cli, back_up, tmp_path):
    archive, outside = await back_up(), tmp_path / "outside"
    outside.mkdir()
    whole, file, link = archive.read_bytes(), tarfile.REGTYPE, tarfile.SYMTYPE

    def written(data):
        (path := tmp_path / "written").write_bytes(data)
        return path

    def with_entries(*extra):
        return lambda: rewritten(archive, extra=extra)

    for complaint, make in [
        ("damaged", lambda: written(b"")),
        ("damaged", lambda: written(whole[: len(whole) // 2])),
        ("damaged", lambda: written(whole[:-8] + bytes(8))),
        ("damaged", lambda: rewritten(archive, ledger=lambda it: it[:-4096] + b"\xff" * 4096)),
        ("newer", lambda: rewritten(archive, manifest={"ledger": "9999"})),
        ("no backup does", with_entries((f"{outside}/a", file, ""))),
        ("no backup does", with_entries(("skills/../../../../outside/a", file, ""))),
        (
            "no backup does",
            with_entries(("skills/a", link, str(outside)), ("skills/a/b", file, "")),
        ),
        ("no backup does", with_entries((".env", link, f"{outside}/a"))),
        ("no backup does", with_entries(("skills/a", tarfile.LNKTYPE, "control-plane.sqlite"))),
        ("no backup does", with_entries(("local/runtime/bin/llama-server", file, ""))),
    ]:
        done = await cli("backup", "restore", make(), "--yes")
        assert done.code == 2 and complaint in done.err
    assert (await cli("backup", "restore", archive, stdin="\n")).code == 2
    assert not [*outside.iterdir(), *install.home.glob("backups/*"), *install.home.glob("cache/*")]


async def test_a_restore_mends_a_damaged_ledger_which_a_backup_refuses(install, cli, back_up):
    archive = await back_up()
    (install.home / "control-plane.sqlite").write_text("not a database")
    (install.home / "config.json").write_text("{")
    assert "No backup was made" in (await cli("backup")).err
    assert (await cli("backup", "restore", archive, "--yes")).code == 0
    assert (await cli("sessions")).code == 0


async def test_a_backup_that_fails_leaves_no_file_and_replaces_none(cli, back_up, monkeypatch):
    archive = await back_up()
    assert "exists already" in (await cli("backup", "-o", archive)).err

    def fill_the_disk(_home, _parts, file):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(packing, "pack", fill_the_disk)
    assert (await cli("backup", "-o", archive.parent / "new/backup")).code == 1
    assert not list(archive.parent.glob("new/*"))


async def test_an_open_terminal_holds_off_a_restore(install, inside, cli, back_up, monkeypatch):
    monkeypatch.setattr(restoring, "_SECONDS_TO_LEAVE", 0.1)
    await inside.start()
    done = await cli("backup", "restore", await back_up(), "--yes")
    assert done.code == 1 and "open elsewhere" in done.err
    assert "still here" in await inside.ask("still here")


async def test_nothing_starts_on_a_restore_that_was_cut_short(cli, back_up, monkeypatch):
    archive, move = await back_up(), shutil.move

    def move_and_fail(*paths):
        move(*paths)
        raise OSError("the power went")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", move_and_fail)
        await cli("backup", "restore", archive, "--yes")
    assert "cut short" in (await cli("sessions")).err
    await cli("backup", "restore", archive, "--yes")
    assert (await cli("sessions")).code == 0


def test_every_part_of_the_state_is_either_backed_up_or_known_not_to_need_it():
    home = Home(Path("/state"))
    parts = {name for name, it in vars(Home).items() if isinstance(it, property)}
    left_out = {it for it in parts if getattr(home, it) not in packing.contents(home)}
    passing = {"logs", "processes", "onlookers", "jobs", "watches", "cache"}
    assert left_out <= passing | {"local", "backups", "copies"}
