"""A real `athlete serve` through kills, outages and refusals."""

import signal
from math import inf

from athlete_hosts.telegram.messenger import Telegram
from tests.fakes.server import until
from tests.fakes.telegram import TOKEN


def to(person):
    return lambda parameters: int(parameters["chat_id"]) == person.id


async def test_a_backlog_is_handled_in_order_with_the_time_of_each_message(
    inside, install, model, owner
):
    owner.says("book the dentist", date=1_781_000_000)  # 2026-06-09 10:13 UTC
    owner.says("and the barber", date=1_781_003_600)
    install.env["ATHLETE_TIMEZONE"] = "UTC"
    await inside.serve()
    await owner.reads("barber")
    heard = "\n".join(model.heard())
    places = [heard.index(text) for text in ("10:13", "dentist", "11:13", "barber")]
    assert places == sorted(places)


async def test_an_answer_outlives_a_kill_and_a_replayed_update_does_nothing(
    lives, install, model, telegram, owner
):
    unsent = telegram.hang("sendMessage")
    owner.says("the only question")
    [update] = telegram.updates
    lives.start()
    await until(lambda: unsent.met)
    await lives.kill()

    telegram.push(message=update["message"])
    lives.start()
    await owner.reads("the only question")
    await telegram.confirmed()
    owner.says("a second question")
    await owner.reads("a second question")
    assert len(model.requests) == len(owner.received) == 2
    assert "".join(model.heard()).count("the only question") == 1


async def test_an_outage_shows_in_status_and_heals_with_no_token_revealed(
    cli, install, model, telegram, owner
):
    install.env["ATHLETE_LOG__LEVEL"] = "debug"
    serve = await install.start("serve")
    failing = telegram.refuse("sendMessage", 502, f"Bad Gateway for /bot{TOKEN}", times=inf)
    owner.says("before the outage")
    await until(lambda: failing.met)
    await telegram.stop()
    await until(lambda: install.rows("select 1 from channel_state where value like '%problem%'"))
    status = await cli("status")
    assert "Cannot reach Telegram" in status.out

    failing.lift()
    owner.says("during the outage")
    await telegram.start()
    await owner.reads("before the outage")
    await owner.reads("during the outage")
    recovered = await cli("status", "--json")
    [health] = recovered.json["channels"]
    assert health["last_poll"] and not health["problem"]

    ended = await serve.kill(signal.SIGTERM)
    assert ended.code == 0
    stored = [path.read_bytes() for path in install.home.rglob("*") if path.is_file()]
    printed = [text.encode() for text in (status.out, recovered.out, ended.out, ended.err)]
    assert not any(TOKEN.partition(":")[2].encode() in seen for seen in stored + printed)


async def test_trouble_in_one_chat_delays_no_other(cli, lives, install, telegram, owner, guest):
    lives.start()
    blocked = telegram.refuse(
        "sendMessage", 403, "Forbidden: bot was blocked by the user", times=inf, when=to(guest)
    )
    guest.says("never answered")
    await until(lambda: blocked.met == 2)  # the answer, and the notice about it
    assert "blocked by the user" in (await cli("status")).out
    blocked.lift()

    limited = telegram.refuse(
        "sendMessage", 429, "Too Many Requests", times=inf, when=to(guest), retry_after=3600
    )
    guest.says("made to wait")
    await until(lambda: limited.met)
    guest.says("writing again does not end the wait")

    telegram.refuse("sendMessage", 429, "Too Many Requests", when=to(owner), retry_after=1)
    owner.says("briefly limited")
    await owner.reads("briefly limited")
    assert (limited.met, guest.received, len(owner.received)) == (1, [], 1)


async def test_sends_to_a_chat_keep_their_pace_until_the_person_writes(
    inside, model, owner, guest, monkeypatch
):
    await inside.serve()
    monkeypatch.setattr(Telegram, "pace", 3600)
    model.will("first " * 600 + "\n\n" + "second " * 500)
    owner.says("a long answer, please")
    await owner.reads("first")
    guest.says("meanwhile")
    await guest.reads("meanwhile")
    assert len(owner.received) == 1
    owner.says("go on")
    await owner.reads("second")
