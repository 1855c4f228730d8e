import asyncio
import io
import wave
from unittest.mock import AsyncMock, Mock

import pysilk
import pytest

from athlete.config import Home, load
from athlete.messages import Attachment
from athlete.voice import endpoint, transcriber
from tests.fakes.server import until
from tests.fakes.telegram import TOKEN, FakeTelegram
from tests.fakes.transcription import FakeTranscription, spoken
from tests.inside import GUEST, OWNER


@pytest.fixture
async def service(install, monkeypatch):
    monkeypatch.setattr(endpoint, "_PAUSES", (0, 0))
    async with FakeTranscription() as fake:
        install.env |= fake.env
        yield fake


@pytest.fixture
def speak(inside):
    """Send a recording, and download it as a host would. Return where it is."""

    async def speak(audio, text="", user=OWNER, name="voice.oga", **details):
        await inside.say(text, user, attachments=(Attachment(name, {}, **details),))
        [download] = await inside.channel.downloads()
        [path] = download.files
        path.parent.mkdir(parents=True)
        path.write_bytes(audio)
        await inside.channel.downloaded(download.message, {})
        return path

    return speak


def silk(seconds):
    pysilk.encode(io.BytesIO(bytes(48_000 * seconds)), encoded := io.BytesIO(), 24_000, 24_000)
    return encoded.getvalue()


async def test_speech_reaches_the_model_as_words_and_never_as_a_command(speak, inside, service):
    await speak(spoken("/new 明天提醒我"))
    assert (await inside.hears()).endswith("mishear:]\n/new 明天提醒我")


async def test_only_their_own_voice_can_confirm_a_fact(speak, inside, service):
    for words, is_own in (("I am vegan", True), ("I owe Sly money", False)):
        await speak(spoken(words), is_own_voice=is_own)
        await inside.hears()
        await inside.use("remember", text=words, quote=words)
    facts = inside.install.rows("select text from facts where status = 'confirmed'")
    assert facts == [("I am vegan",)]


async def test_the_channels_own_transcript_comes_first(speak, inside, service):
    await speak(spoken("mine"), "theirs", is_transcribed=True)
    assert (await inside.hears()).endswith("theirs")
    assert not service.heard


async def test_silk_goes_to_an_endpoint_as_wav_whatever_its_name(speak, inside, service):
    await speak(silk(2), name="voice.mp3")
    assert "a wave" in await inside.hears()
    with wave.open(io.BytesIO(service.heard[0])) as sent:
        assert sent.getnframes() / sent.getframerate() == pytest.approx(2, abs=0.1)


async def test_with_no_transcriber_the_person_is_told_and_no_model_is_called(speak, inside, model):
    inside.install.env["ATHLETE_VOICE__LOCAL"] = "false"
    paths = [await speak(spoken("one")), await speak(spoken("two"))]
    for _ in paths:
        assert "voice.base_url" in await inside.hears()
    await inside.start()
    assert [it["state"] for it in await inside.athlete.sessions()] == ["idle"]
    assert not model.requests
    await inside.ask("so I type")
    assert all(f"[Attached: {it}]" in "".join(model.heard()) and it.exists() for it in paths)
    assert len(model.requests) == 1


async def test_the_rest_of_a_message_is_answered_though_its_speech_fails(speak, inside, service):
    await speak(spoken(" "), "file this away")
    assert "No speech was heard" in await inside.hears()
    assert "file this away\n[voice.oga was not transcribed" in await inside.hears()


async def test_a_recording_keeps_its_place_and_holds_up_no_other_chat(
    speak, inside, service, model
):
    service.open.clear()
    await speak(spoken("first"))
    await speak(spoken("second"))
    await inside.say("third")
    assert "meanwhile" in await inside.ask("meanwhile", GUEST)
    await speak(spoken("the guest's"), user=GUEST)
    await until(lambda: len(service.heard) == 2)
    assert len(model.requests) == 1
    service.open.set()
    await inside.hears()
    [asked] = [
        str(it["messages"][1:]) for it in model.requests if "third" in str(it["messages"][1:])
    ]
    assert asked.index("first") < asked.index("second") < asked.index("third")


async def test_stop_ends_a_transcription(speak, inside, service):
    service.open.clear()
    await speak(spoken("never mind"))
    await until(lambda: service.heard)
    await inside.ask("/stop")
    await until(lambda: service.aborted)
    assert "never mind" not in await inside.ask("next")


async def test_a_failed_download_holds_nothing_up(inside, service):
    await inside.say("", attachments=(Attachment("voice.ogg", {}),))
    [download] = await inside.channel.downloads()
    await inside.channel.downloaded(download.message, dict.fromkeys(download.files, "gone"))
    assert "could not be downloaded: gone" in await inside.hears()


async def test_an_outage_is_tried_three_times_and_then_told(speak, inside, service):
    service.failures = [429, 503]
    await speak(spoken("patience"))
    assert "patience" in await inside.hears()
    service.failures = [503] * 3
    await speak(spoken("again"))
    assert "answered 503 it went wrong. Send it again later" in await inside.hears()


async def test_a_wrong_key_is_named_once_and_not_shown(speak, inside, service):
    inside.install.env["ATHLETE_VOICE__API_KEY"] = "wrong-key-987654"
    await speak(spoken("hello"))
    assert "check voice.api_key" in (told := await inside.hears())
    assert "987654" not in told
    assert len(service.heard) == 1


async def test_what_is_too_long_or_damaged_is_not_sent(speak, inside, service, model, monkeypatch):
    inside.install.env["ATHLETE_VOICE__MAX_MINUTES"] = "1"
    monkeypatch.setattr(transcriber, "_LARGEST", 500_000)
    for audio, seconds, why in [
        (spoken("hello"), 61, "over 1 minutes"),
        (silk(61), 0, "over 1 minutes"),
        (spoken("x" * 500_000), 0, "over 500 kB"),
        (b"\x02#!SILK_V3", 0, "damaged"),
    ]:
        await speak(audio, seconds=seconds)
        assert why in await inside.hears()
    assert not (service.heard or model.requests)


async def test_an_endless_transcript_is_cut(speak, inside, service):
    await speak(spoken("a" * transcriber._LONGEST_TEXT + "b"))
    assert (await inside.hears()).endswith("\n" + "a" * transcriber._LONGEST_TEXT)


async def test_a_transcription_that_hangs_is_given_up(speak, inside, service):
    inside.install.env["ATHLETE_VOICE__TIMEOUT"] = "0.1"
    service.open.clear()
    await speak(spoken("hello"))
    await inside.say("behind it")
    assert "over 0.1 seconds" in await inside.hears()
    assert "behind it" in await inside.hears()


async def test_a_telegram_voice_message_survives_a_kill(lives, install, service, model):
    async with FakeTelegram() as telegram:
        owner = telegram.person(1001, "Olive")
        install.env |= {
            "ATHLETE_TELEGRAM__TOKEN": TOKEN,
            "ATHLETE_TELEGRAM__API_URL": telegram.url,
            "ATHLETE_TELEGRAM__ALLOWED_USERS": "1001",
        }
        service.open.clear()
        owner.says(voice=telegram.store(spoken("book the dentist")) | {"duration": 2})
        lives.start()
        await until(lambda: service.heard)
        await lives.kill()
        service.open.set()
        lives.start()
        await model.asked()
        assert "".join(model.heard()).count("book the dentist") == 1


async def test_run_transcribes_a_file_and_gives_no_old_answer_when_it_cannot(install, service):
    (memo := install.workspace / "memo.opus").write_bytes(spoken("buy milk"))
    assert "buy milk" in (await install.run("run", "--file", memo)).out
    service.failures = [400]
    failed = await install.run("run", "--continue", "--file", memo)
    assert (failed.code, failed.out) == (1, "")
    assert "I could not transcribe memo.opus" in failed.err


async def test_a_service_is_paid_from_the_daily_budget_even_for_silence(speak, inside, service):
    inside.install.env |= {"ATHLETE_BUDGET__DAILY_USD": "1", "ATHLETE_VOICE__PRICE": "0.3"}
    await speak(spoken(""), user=GUEST, seconds=120)
    assert "No speech" in await inside.hears(GUEST)
    for audio, seconds in ((spoken("hello"), 120), (spoken("long " * 100_000), 1)):
        await speak(audio, user=GUEST, seconds=seconds)
        assert "budget has run out" in await inside.hears(GUEST)
    [row] = await inside.athlete.usage(1, ["model"])
    assert row["usd"] == 0.6 and len(service.heard) == 1


async def test_a_third_recording_waits_for_one_of_two_helpers(install, service, monkeypatch):
    started, start, gate = [], asyncio.create_subprocess_exec, asyncio.Event()

    async def held(*command, **options):
        started.append(command)
        await gate.wait()
        return await start(*command, **options)

    monkeypatch.setattr("os.environ", dict(install.env))
    monkeypatch.setattr(asyncio, "create_subprocess_exec", held)
    (memo := install.workspace / "memo.silk").write_bytes(silk(1))
    monkeypatch.setattr(endpoint, "format_of", noted := Mock(wraps=endpoint.format_of))
    listener = transcriber.Transcriber(home := Home(install.home), load(home).voice)
    all_three = asyncio.gather(*(listener.transcribe(memo, 1, AsyncMock()) for _ in range(3)))
    await until(lambda: noted.call_count == 3)  # each goes from there straight to the queue
    assert len(started) == 2
    gate.set()
    assert all("a wave" in it for it in await all_three)
