"""A disk or a ledger that fails: it is said, nothing unstored is acknowledged, and work resumes."""

import asyncio
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from athlete import alarms
from athlete.config import Home
from athlete.errors import LedgerError
from athlete.ledger import outages, sqlite
from athlete_hosts.chat.host import run_host
from athlete_hosts.cli.messengers import module
from tests.fakes import weixin as wechat
from tests.fakes.model import KEY, Say, use
from tests.fakes.server import until
from tests.fakes.telegram import TOKEN, FakeTelegram
from tests.tmux import Tmux

UNSTORED = "I cannot store messages just now"
RECOVERED = "can be used again"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's prlimit")


@pytest.fixture
async def telegram(install):
    async with FakeTelegram() as fake:
        install.env |= {
            "ATHLETE_TELEGRAM__TOKEN": TOKEN,
            "ATHLETE_TELEGRAM__API_URL": fake.url,
            "ATHLETE_TELEGRAM__ALLOWED_USERS": "1,2",
        }
        yield fake


@pytest.fixture
def mounted(install):
    """Has commands start in a mount namespace of their own, after a script has run in it."""
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "probe", install.home]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs a mount namespace: unshare -rm")

    def prepare(script):
        install.prefix = ["unshare", "-rm", "sh", "-ec", f'{script}; exec "$@"', "sh"]

    return prepare


@pytest.fixture
def said(monkeypatch):
    """The alarms of this process, in which outages are short."""
    monkeypatch.setattr(sqlite, "_LOCK_WAIT_SECONDS", 0.2)
    monkeypatch.setattr(outages, "_RETRY_SECONDS", 0.02)
    with alarms.shown_by((heard := []).append):
        yield heard


@contextmanager
def locked(install):
    with closing(sqlite3.connect(Home(install.home).ledger, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def unable_to_write(*pids):
    def limit(size):
        for pid in pids:
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, hard))

    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    limit(0)
    yield
    limit(soft)


async def test_a_full_disk_is_told_once_and_loses_no_message(install, mounted, telegram, model):
    shutil.copy(Home(install.home).ledger, install.user_home)
    mounted('mount -t tmpfs -o size=8m small "$ATHLETE_HOME"; cp ~/*.sqlite "$ATHLETE_HOME"')
    install.allow_everything()
    owner, guest, stranger = (telegram.person(it, "Someone") for it in (1, 2, 3))
    serving = await install.start("serve")

    model.will(use("run_shell", command=f"cat /dev/zero > {install.home}/filler; exit 7"))
    owner.says("first")
    await serving.prints("disk is full. Free some disk space.")
    for person in (stranger, owner, owner, guest):
        person.says("second")
    await asyncio.gather(owner.reads(UNSTORED), guest.reads(UNSTORED))
    assert len(telegram.updates) == 4

    Path(f"/proc/{serving.child.pid}/root{install.home}/filler").unlink()
    await asyncio.gather(guest.reads("second"), owner.reads("second"), telegram.confirmed())
    await serving.prints(RECOVERED)
    assert any("exit code 7" in str(it) for it in model.requests)
    assert sum(UNSTORED in it for it in owner.texts) == 1 and not stranger.texts
    assert serving.err.count("disk is full") == 1 and "Traceback" not in serving.err


async def test_a_read_only_home_is_named(install, mounted):
    mounted('mount --bind -o ro "$ATHLETE_HOME" "$ATHLETE_HOME"')
    install.home.chmod(0o700)
    commands = [("run", "hello"), ("config", "set", "timezone", "UTC")]
    for done in await asyncio.gather(*(install.run(*it) for it in commands)):
        assert done.code == 1
        assert done.err.startswith(f"athlete: Read-only file system: {install.home}")
        assert done.err.endswith("Make that disk writable.\n")


@on_linux
async def test_a_run_waits_for_room_and_shows_its_answer_only_once_stored(install, model):
    model.will(slow := Say("Done", wait=asyncio.Event()))
    running = await install.start("run", "hello", stdin=subprocess.DEVNULL)
    await model.asked()
    with unable_to_write(running.child.pid):
        slow.wait.set()
        await running.prints("Work waits until then.")
        assert not running.out
    done = await running.finish()
    assert (done.code, done.out, len(model.requests)) == (0, "Done\n", 1)
    assert RECOVERED in done.err and "Traceback" not in done.err and KEY not in done.err


@on_linux
async def test_ctrl_c_in_an_outage_leaves_and_says_that_no_stop_was_stored(install, model):
    model.will(slow := Say("Done", wait=asyncio.Event()))
    running = await install.start("run", "hello", stdin=subprocess.DEVNULL)
    await model.asked()
    with unable_to_write(running.child.pid):
        slow.wait.set()
        await running.prints("Work waits until then.")
        done = await running.kill(signal.SIGINT)
    assert done.code == 130 and "The stop could not be stored" in done.err


def damage(install):
    """Overwrite every page but the first, and return what mends them."""
    path = Home(install.home).ledger
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('PRAGMA wal_checkpoint')"
    touch = "; sqlite3.connect(sys.argv[1]).execute('PRAGMA user_version = 1')"  # empties caches
    subprocess.run([sys.executable, "-c", script + touch, path], check=True)
    # By another process, since closing a file here would drop the locks of a ledger open here.
    whole = subprocess.run(["cat", path], capture_output=True, check=True).stdout

    def write(data):
        subprocess.run(["dd", f"of={path}", "conv=notrunc"], input=data, capture_output=True)

    write(whole[:4096].ljust(len(whole), b"\xa5"))
    return lambda: write(whole)


async def test_a_ledger_damaged_under_a_run_does_not_keep_it_from_leaving(install, model):
    model.will(Say("Done", wait=asyncio.Event()))
    running = await install.start("run", "hello", stdin=subprocess.DEVNULL)
    await model.asked()
    damage(install)
    await running.prints("It is damaged")
    done = await running.kill(signal.SIGTERM)
    assert done.code == 1 and "Traceback" not in done.err


async def test_a_ledger_that_is_mended_in_place_goes_on(inside, install, model, said):
    model.will(slow := Say("one", wait=asyncio.Event()))
    await inside.say("hello")
    await model.asked()
    mend = damage(install)
    slow.wait.set()
    await until(lambda: said)
    mend()
    assert await inside.hears() == "one"
    assert "It is damaged" in said[0]


async def test_nothing_is_acknowledged_into_a_ledger_that_was_moved_away(inside, install):
    await inside.start()
    (ledger := Home(install.home).ledger).rename(away := install.home / "away")
    with pytest.raises(LedgerError, match="moved or deleted"):
        await inside.say("lost")
    away.rename(ledger)
    assert "again" in await inside.ask("again")


async def test_a_lock_holds_a_wechat_message_and_its_sender_is_told(inside, install, said):
    async with wechat.FakeCdn() as cdn, wechat.FakeWeixin(cdn) as fake:
        install.env |= fake.env | {
            "ATHLETE_WEIXIN__TOKEN": wechat.TOKEN,
            "ATHLETE_WEIXIN__ALLOWED_USERS": wechat.OWNER,
        }
        await inside.start()
        messenger = module("weixin").connect(inside.athlete)
        host = asyncio.create_task(run_host(inside.athlete, messenger))
        await fake.called("getupdates")
        with locked(install):
            assert UNSTORED in (await fake.ask("book the dentist")).text
            await until(lambda: said)
            polls = len(fake.calls["getupdates"])
            await asyncio.sleep(0.3)
            assert len(fake.calls["getupdates"]) == polls  # another would confirm the message
        await until(lambda: len(fake.bubbles) == 2)
        assert "book the dentist" in fake.bubbles[1].text
        tally = "SELECT value FROM channel_state WHERE key LIKE '%tally%'"
        assert "unstored" in (await until(lambda: install.rows(tally)))[0][0]
        host.cancel()
        await asyncio.wait([host])
    assert "holding it locked" in said[0] and RECOVERED in said[1] and len(said) == 2


async def test_a_commit_stands_when_other_processes_cannot_be_rung(inside, install):
    await inside.start()
    Home(install.home).onlookers.touch()
    assert "hello" in await inside.ask("hello")


async def test_a_setting_that_cannot_be_saved_leaves_the_file_whole(install):
    (config := Home(install.home).config).write_text(before := '{"schema_version": 1}')
    install.prefix = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh"]
    done = await install.run("config", "set", "timezone", "UTC")
    assert done.code == 1 and f"File too large: {config}. Raise the limit" in done.err
    assert config.read_text() == before
    assert not list(install.home.glob(".athlete*"))


@on_linux
@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
@pytest.mark.parametrize(("options", "ready"), [((), "Message Athlete"), (("--plain",), "Ctrl-D")])
async def test_a_terminal_chat_shows_the_outage_and_outlasts_it(install, model, options, ready):
    model.will(slow := Say("Done", wait=asyncio.Event()))
    tmux = Tmux(install)
    try:
        await tmux.start(200, 40, *options)
        await tmux.shows(ready)
        await tmux.type("hello")
        await tmux.press("Enter")
        await model.asked()
        with unable_to_write(*(it.pid for it in await tmux.processes())):
            slow.wait.set()
            await tmux.shows("I/O")
            await tmux.type("again")
            await tmux.press("Enter")
            async with asyncio.timeout(30):
                while (await tmux.screen()).count("I/O") < 2:
                    await asyncio.sleep(0.05)
        await tmux.shows(RECOVERED, "Done")
    finally:
        await tmux.close()
    assert "again" not in str(model.heard())
