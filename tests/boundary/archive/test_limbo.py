"""Copying and deleting take many transactions, and can be cut short after any of them."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest

from athlete.boundary import retention
from athlete.errors import UsageError
from athlete.ledger import journal, limbo, overview, people, said_index, slices
from athlete.messages import Input, Reply
from tests.fakes.model import Say, call
from tests.fakes.server import until

ASKED = "[Mon 2027-01-04 09:00 +0000, terminal]\nabout zanzibar"


class Killed(BaseException):
    """Nothing catches it, so nothing is tidied."""


@pytest.fixture
async def long(inside, monkeypatch):
    """A session of three slices, each of which gets a transaction of its own."""
    await inside.start()
    monkeypatch.setattr(slices, "SECONDS", 0)
    await (terminal := inside.athlete.terminal()).open(inside.workspace, name="long")
    talk = [Input(ASKED), Reply("an island")] * 30
    await inside.athlete._desk.ledger.write(journal.append, terminal.session, *talk)
    return terminal.session


async def cut_short(inside, monkeypatch, writes, work):
    """False if the work was over within that many transactions."""
    ledger, made, task = inside.athlete._desk.ledger, count(), asyncio.current_task()
    write = ledger.write

    async def limited(*arguments, **options):
        if asyncio.current_task() is task and next(made) == writes:
            raise Killed
        return await write(*arguments, **options)

    with monkeypatch.context() as patch, suppress(Killed):
        patch.setattr(ledger, "write", limited)
        await work
        return False
    return True


async def visible(athlete):
    listed, found = await athlete.sessions(), await athlete.archive.search("zanzibar")
    return len(listed), len(found), len(await athlete.terminal().typed_before())


async def sweep(inside):
    inside.install.rows("DELETE FROM channel_state WHERE key = 'core:swept_at'")
    await retention.sweep(inside.athlete._desk)


@pytest.mark.both_ledgers
async def test_a_fork_is_unseen_until_whole_and_swept_if_its_maker_dies(inside, long, monkeypatch):
    athlete, rows = inside.athlete, inside.install.rows
    for writes in count():
        if not await cut_short(inside, monkeypatch, writes, athlete.archive.fork(long)):
            break
        assert await visible(athlete) == (1, 1, 30)
    assert writes == 5 and await visible(athlete) == (2, 2, 60)
    await sweep(inside)
    assert rows("SELECT count(*) FROM sessions") == [(6,)]  # their maker may still be at work
    await inside.start()
    await sweep(inside)
    assert rows("SELECT count(*) FROM journal GROUP BY session_id") == [(60,), (60,)]
    assert len(rows("SELECT id FROM sessions")) == len([*athlete.home.sessions.iterdir()]) + 1 == 2


@pytest.mark.both_ledgers
async def test_a_deletion_that_is_cut_short_shows_nothing_and_is_finished_later(
    inside, long, monkeypatch
):
    athlete, rows = inside.athlete, inside.install.rows
    for writes in count():
        assert await cut_short(inside, monkeypatch, writes, athlete.archive.delete(long))
        if await visible(athlete) != (1, 1, 30):
            break
    assert await visible(athlete) == (0, 0, 0) and rows("SELECT 1 FROM journal")
    with pytest.raises(UsageError, match="no session"):
        await athlete.archive.markdown(long)
    await sweep(inside)
    assert not rows("SELECT id FROM sessions") + rows("SELECT 1 FROM journal")


async def test_a_copy_is_indexed_although_the_index_went_past_it(inside, long, monkeypatch):
    ledger, fill = inside.athlete._desk.ledger, limbo.fill

    async def catch_up():
        while await ledger.write(said_index.extend):
            pass

    async def fill_beside_a_chat(*arguments):
        await fill(*arguments)
        await ledger.write(journal.append, long, Reply("meanwhile"))
        await catch_up()

    monkeypatch.setattr(limbo, "fill", fill_beside_a_chat)
    await inside.athlete.archive.fork(long)
    await catch_up()
    _, holders = await ledger.read(said_index.search, people.OWNER, ["zanzibar"])
    assert len(holders["zanzibar"]) == 60


@pytest.mark.both_ledgers
async def test_a_hidden_session_is_in_no_listing(install, inside, model):
    install.allow_everything()
    task = {"name": "build", "command": "true"}
    model.will(Say(calls=[call("run_shell", command="true"), call("delegate", tasks=[task])]))
    await inside.say("go")
    await until(lambda: install.rows("SELECT 1 FROM tasks WHERE status = 'done'"))
    await inside.at_rest()
    athlete, ledger = inside.athlete, inside.athlete._desk.ledger
    [session] = await ledger.read(overview.latest_leads)
    listings = athlete.sessions, athlete.tasks, athlete.jobs, athlete.gate_decisions, athlete.outbox
    assert all([await it() for it in listings])
    await ledger.write(limbo.hide, session)
    assert not any([await it() for it in listings] + await ledger.read(overview.latest_leads))
