"""Forgetting a fact, a person's facts, and the session that one came from."""

import asyncio

import pytest

from athlete.ledger import journal, past
from athlete.messages import Input


def traces(inside):
    tables = ("facts", "fact_terms", "term_counts", "showings", "said", "said_terms")
    return str([inside.install.rows(f"SELECT * FROM {it}") for it in tables])


@pytest.mark.both_ledgers
async def test_a_forgotten_fact_comes_back_by_no_way(inside, me):
    await me.is_offered("Find a hotel in Lisbon", "The Miradouro.")
    first = await me.tells("My gym locker combination at the club is 1902")
    words = "My gym locker combination at the club is 4471"
    await me.calls("remember", words, "好的，四四七一。", text=words, quote=words, replaces=first)
    await me.is_offered("say it again", "It is 4471.")
    await inside.use("remember", text="The locker may be 9999", replaces=2)
    await me.says("/name told")
    await inside.athlete.archive.fork("told")
    await me.says("/new")
    assert await me.is_offered("How do I open my locker?", "Dial four four seven one.") == [words]

    assert "Forgot 2 and its revisions" in await me.says("/memory forget 2")

    await inside.athlete.archive.fork("told")
    await me.says("/new")
    for query in ("gym locker combination", "4471 1902 9999", "四四七一", "dial"):
        assert await me.recalls(query) == "No saved fact has those words."
    assert not [it for it in ("locker", "'4471", "is 4471", "四四", "Dial") if it in traces(inside)]
    assert "Lisbon" in await me.recalls("hotel")


async def test_rejecting_a_proposed_revision_keeps_the_fact(inside, me):
    fact = await me.tells("I bank with Monzo")
    await inside.use("remember", text="Banks with Revolut", replaces=fact)
    assert "(candidate, would replace 1)" in await me.says("/memory candidates")
    await me.says("/memory 忘记 #2")
    assert [it["id"] for it in await inside.athlete.memory.rows()] == [fact]


async def test_forgetting_several_goes_on_after_a_restart(inside, me, monkeypatch):
    await me.says("/memory import - Keeps bees\n- Keeps goats")
    withdraw, halfway = past.withdraw, asyncio.Event()

    async def hanging(ledger, person, facts, wordings):
        if facts == [1] and not halfway.is_set():
            halfway.set()
            await asyncio.Future()
        return await withdraw(ledger, person, facts, wordings)

    monkeypatch.setattr(past, "withdraw", hanging)
    await inside.say("/memory forget 1 2")
    await halfway.wait()
    await inside.start()
    said = await inside.hears()
    assert "Forgot 1" in said and "Forgot 2" in said
    assert await inside.athlete.memory.rows() == []


async def test_a_wrong_id_forgets_nothing(inside, me):
    await me.tells("I bank with Monzo")
    assert "no fact 7" in await me.says("/memory forget 1 7")
    for argument in ("", "monzo", "1 x", "9" * 30):
        assert "as in: /memory forget 12" in await me.says(f"/memory forget {argument}")
    assert len(await inside.athlete.memory.rows()) == 1


@pytest.mark.both_ledgers
async def test_a_deleted_session_leaves_its_confirmed_facts_and_none_of_its_words(inside, me):
    words = "since Zanzibar I take tea"
    await me.calls("remember", words, text="Takes tea", quote=words)
    await inside.use("remember", text="Has been to Zanzibar")
    told = await inside.athlete.archive.delete((await inside.athlete.sessions())[0]["id"])
    assert told == ["Still remembered from it: 1. See `athlete memory`."]
    assert "zanzibar" not in traces(inside).lower()
    assert await me.is_offered("tea?") == ["Takes tea"]


async def test_all_of_one_person_can_be_forgotten(inside, me, guest):
    await me.tells("I take tea")
    await guest.tells("I come from Zanzibar")
    assert await inside.athlete.memory.forget_all(person=2) == 1
    assert "zanzibar" not in traces(inside).lower()
    assert "received: I take tea" in await me.recalls("tea")


async def test_two_facts_of_one_turn_do_not_take_the_next_turn_with_them(me):
    await me.says("/memory import - Keeps bees\n- Keeps goats")
    assert len(await me.is_offered("Any jobs for the bees or goats?", "Feed them.")) == 2
    await me.is_offered("Find a hotel in Lisbon", "The Miradouro.")
    await me.says("/memory forget 1 2")
    await me.says("/new")
    recalled = await me.recalls("feed, Lisbon, Miradouro")
    assert "Feed" not in recalled and "in Lisbon" in recalled and "The Miradouro" in recalled


@pytest.mark.both_ledgers
async def test_no_message_is_lost_between_the_stretches_of_a_scan(inside, me, monkeypatch):
    monkeypatch.setattr(past, "_COMPARISONS", 4)
    monkeypatch.setattr(past, "_REMOVED", 2)
    await me.says("/memory import Keeps bees")
    await me.is_offered("hello")
    session = (await inside.athlete.sessions())[0]["id"]
    history = [(n, Input(f"She keeps bees, {n}")) for n in range(5)]
    await inside.athlete._desk.ledger.write(journal.append_timed, session, history)
    await me.says("/new")
    assert (await me.recalls("keeps bees")).count("She keeps") == 5
    await me.says("/memory forget 1")
    assert "bees" not in traces(inside)
