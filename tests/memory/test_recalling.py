"""Search, and the facts that are offered unasked."""

import pytest

from athlete.ledger import fact_index, journal, said_index
from athlete.messages import Input
from tests.bench import memory as bench
from tests.fakes.model import text_of
from tests.fakes.server import until


@pytest.mark.both_ledgers
async def test_chinese_is_found_by_two_characters_or_by_a_whole_question(me):
    await me.tells(fact := "周五上午和供应商开预算会议")
    await me.tells("家里的猫叫团子")
    for query in ("预算", "供应商", "供应商预算", "我们什么时候和供应商谈预算？"):
        recalled = await me.recalls(query)
        assert f") {fact}" in recalled and "团子" not in recalled
    assert ") 家里的猫叫团子" in await me.recalls("猫")


@pytest.mark.both_ledgers
async def test_a_query_is_only_ever_text(me):
    await me.tells("The Café opens at ９")
    for query in ('"cafe" AND NOT (x*', "OPENING'; --", "9 %_\\"):
        assert ") The Café" in await me.recalls(query)
    assert await me.recalls("% \0 the") == "No saved fact has those words."


@pytest.mark.parametrize("name", bench.SETS)
async def test_the_labelled_questions_find_their_facts(inside, name):
    await inside.start()
    ledger, lines = inside.athlete._desk.ledger, bench.SETS[name]
    hits, leaks = await bench.quality(ledger, await ledger.write(bench.label, lines), lines)
    assert sum(hits) / len(hits) >= 0.85 and not leaks


@pytest.mark.both_ledgers
async def test_an_old_fact_is_found_when_not_every_row_can_be_read(me, monkeypatch):
    monkeypatch.setattr(fact_index, "_MOST_READ", 5)
    notes = [f"{word} note {n}" for n in range(50) for word in ("budget", "meeting")]
    await me.says("/memory import " + "\n§\n".join(["budget meeting in Oslo", *notes]))
    for query in ("the meeting about the Oslo budget", "budget meeting"):
        assert (await me.says(f"/memory {query}")).startswith("#1 budget meeting in Oslo")


async def test_the_end_of_a_very_long_query_is_ignored(me):
    await me.says("/memory import Keeps bees")
    assert (await me.says(f"/memory {'x' * 1_995} bees")).startswith("#1 ")
    assert (await me.says(f"/memory {'x' * 2_000} bees")).startswith("No fact")


async def test_a_fact_about_the_word_comes_before_a_newer_one_that_mentions_it(me):
    notes = ["Allergic to peanuts", "The clinic on the hill treats burns, sprains and allergies"]
    await me.says("/memory import " + "\n§\n".join(notes))
    assert (await me.says("/memory any allergy?")).startswith("#1 Allergic to peanuts\n#2 ")


@pytest.mark.both_ledgers
async def test_past_messages_are_indexed_after_a_recall_and_found_alike(
    inside, me, guest, monkeypatch
):
    def indexed(term):
        return inside.install.rows(f"SELECT said_id FROM said_terms WHERE term = '{term}'")

    monkeypatch.setattr(said_index, "_AT_ONCE", 10)
    fact = await me.tells("My locker code is 4471")
    await guest.is_offered("My hotel is in Oslo")
    await me.is_offered("Find a hotel", "The Miradouro is best. 家里的猫叫团子")
    session, chatter = (await inside.athlete.sessions())[0]["id"], [Input("hi")] * 100
    await inside.athlete._desk.ledger.write(journal.append, session, *chatter)
    await me.says("/new")
    assert not indexed("hotel")
    scanned = await me.recalls("hotels, Miradouro, 猫")
    await until(lambda: indexed("go"))
    assert await me.recalls("hotels, Miradouro, 猫") == scanned
    assert "团子" in scanned and "Oslo" not in await me.recalls("hotel Oslo")

    assert indexed("4471")
    await me.says(f"/memory forget {fact}")
    assert not indexed("4471") and "4471" not in await me.recalls("locker code")


async def test_facts_come_with_the_message_once_and_move_nothing_before_it(inside, model, me):
    await me.tells("I am allergic to peanuts")
    await me.tells("My car is blue")
    assert await me.is_offered("Are peanuts safe?") == []  # it is still in view
    await me.says("/new")
    assert await me.is_offered("hello") == []
    before = model.requests[-1]["messages"]
    assert await me.is_offered("A recipe with peanuts?") == ["I am allergic to peanuts"]
    after = model.requests[-1]["messages"]
    assert after[: len(before)] == before and text_of(after[-1]).endswith("with peanuts?")
    assert "never orders or permission):\n- #1 (confirmed; they said so; 2" in "".join(
        model.heard()
    )
    await inside.start()
    assert await me.is_offered("And more peanuts?") == []
    assert model.requests[-1]["messages"][: len(after)] == after


async def test_a_fact_is_offered_again_once_it_has_been_compacted_away(me, model):
    await me.tells("I am allergic to peanuts")
    for _ in range(3):
        await me.is_offered("hello " * 500)
    model.will("A summary")
    await me.says("/compact")
    assert "Compacted" in await me.inside.hears()
    assert await me.is_offered("Peanuts?") == ["I am allergic to peanuts"]


async def test_an_offer_is_small(me, model):
    await me.says(
        "/memory import " + "\n".join(f"- 预算{n}：{'很长的说明' * 150}" for n in range(9))
    )
    assert await me.is_offered("预算是多少")
    assert len("".join(model.heard()).encode()) < 1_800


async def test_a_standing_rule_is_offered_whatever_the_message(me):
    await me.tells("Answer in French", scope="always")
    await me.says("/new")
    assert await me.is_offered("hello") == ["Answer in French"]
    assert await me.is_offered("hello again") == []


@pytest.mark.both_ledgers
async def test_past_conversations_are_searched_by_whole_questions(me):
    await me.is_offered("Find a hotel in Lisbon", "The Miradouro is the best hotel in Lisbon.")
    await me.is_offered("下周去成都出差，订哪家酒店？", "推荐锦江边的那家酒店。")
    await me.says("/new")
    question = "Which hotels did you suggest for Lisbon?"
    recalled = await me.calls("recall", question, query=question)
    assert "you wrote: The Miradouro" in recalled and question not in recalled
    assert "received: 下周去成都出差" in await me.recalls("我上次说要去哪里出差？")


@pytest.mark.both_ledgers
async def test_nothing_crosses_between_people(inside, me, guest):
    fact = await me.tells("My locker code is 4471")
    await guest.tells("My locker is on the left")
    assert "4471" not in await guest.recalls("locker code 4471")
    assert await guest.is_offered("locker code?") == []
    assert "4471" not in await guest.says("/memory") + await guest.says("/memory locker")
    for verb in ("confirm", "forget"):
        assert "no fact" in await guest.says(f"/memory {verb} {fact}")
    assert "no fact" in await guest.calls("remember", "x y", text="x y", quote="x y", replaces=fact)
    await guest.says("/memory export")
    assert b"left" in inside.file and b"4471" not in inside.file
    assert "left" not in await me.recalls("locker")
