"""The messenger against the fake, with no core: deadlines, offsets, errors and proxies."""

import asyncio
import traceback
from contextlib import asynccontextmanager, suppress

import pytest
from aiohttp import web

from athlete.events import Idle, Progress, Status, Text, Thinking, ToolStarted
from athlete.messages import Delivery, Route
from athlete_hosts.chat.messenger import Refused, Unavailable
from athlete_hosts.chat.presence import Presence, Rhythm
from athlete_hosts.chat.sender import Sender
from tests.fakes.server import Server, until
from tests.fakes.telegram import TOKEN


async def take(messenger):
    """One round of the host's loop."""
    batch = await messenger.poll()
    await messenger.channel.save(batch.state)
    messenger.committed(batch)
    return batch.messages


async def deliver(messenger, person, text, file=None):
    delivery = Delivery(1, "key", str(person.id), "file" if file else "answer", text, file)
    for part in messenger.split(delivery):
        await messenger.send(delivery, part)


# Polling


async def test_a_hung_poll_is_given_up_and_the_next_one_works(telegram, owner, connect):
    messenger = connect(grace=0.2)
    telegram.hang("getUpdates")
    with pytest.raises(Unavailable, match="did not answer in time"):
        await messenger.poll()
    owner.says("still there?")
    heard = None
    while heard is None:
        with suppress(Unavailable):  # a busy machine can miss so short a deadline too
            heard = await take(messenger)
    assert [message.text for message in heard] == ["still there?"]


async def test_a_batch_is_confirmed_only_once_it_is_committed(telegram, owner, connect):
    messenger = connect(wait=0)
    owner.says("keep me")
    await messenger.poll()
    assert [message.text for message in await take(messenger)] == ["keep me"]
    assert await take(messenger) == []
    assert not telegram.updates


async def test_update_ids_that_start_again_lower_lose_nothing(telegram, owner, connect):
    messenger = connect(wait=0)
    owner.says("same words")
    [before] = await take(messenger)
    await take(messenger)
    telegram.next_update -= 1
    owner.says("same words")
    [after] = await take(messenger)
    assert after.key != before.key


async def test_another_bot_has_its_own_offset_and_keys(telegram, owner, connect):
    message = owner.says("hello")
    [first] = await take(connect())
    telegram.token = "777:the-secret-of-another-bot"
    [second] = await take(connect(token=telegram.token))
    assert (second.text, second.key != first.key) == (message["text"], True)


async def test_a_webhook_is_removed_only_when_it_is_in_the_way(telegram, owner, connect):
    messenger = connect(wait=0)
    await take(messenger)
    assert not telegram.called("deleteWebhook")
    telegram.webhook = True
    owner.says("sent while the webhook was set")
    assert len(await take(messenger)) == 1


async def test_a_second_poller_is_named_as_the_problem(telegram, connect):
    first = connect()
    await take(first)
    waiting = asyncio.create_task(first.poll())
    await until(lambda: len(telegram.called("getUpdates")) == 2)
    await connect().poll()
    with pytest.raises(Unavailable, match="Another program"):
        await waiting


async def test_an_unreadable_update_does_not_block_its_batch(telegram, owner, connect):
    telegram.push(message={"chat": None})
    telegram.push(message="nonsense")
    owner.says(photo=[])
    owner.says("dated oddly", date="yesterday")
    owner.says("fine")
    messenger = connect(wait=0)
    assert [message.text for message in await take(messenger)] == ["fine"]
    await take(messenger)
    assert not telegram.updates


# Translation

PLACE = {"latitude": 48.85, "longitude": 2.29}
LINK = {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.com"}


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"text": "/start"}, "/help"),
        ({"text": "/start AB12CD"}, "/link AB12CD"),
        ({"text": "😀 this one", "entities": [LINK]}, "😀 this (https://example.com) one"),
        ({"sticker": {"emoji": "👍"}}, "[Sticker: 👍]"),
        ({"location": PLACE}, "[Location: latitude 48.85, longitude 2.29]"),
        ({"contact": {"first_name": "Al", "phone_number": "+44 1"}}, "[Contact: Al, +44 1]"),
        ({"poll": {"question": "Tea?", "options": [{"text": "Y"}]}}, "[Poll: Tea? Options: Y]"),
        ({"rich_message": {"blocks": [{"type": "p", "text": "Hi"}]}}, "[Formatted message]\nHi"),
        ({"story": {"id": 1}}, "[Something that cannot be read here: story]"),
        ({"text": "/stop", "via_bot": {"first_name": "Gif"}}, "[Written by the bot Gif]\n/stop"),
        ({"pinned_message": {"text": "old"}}, None),
    ],
)
async def test_each_kind_of_message_is_put_into_words(owner, connect, fields, text):
    owner.says(**fields)
    assert [message.text for message in await take(connect())] == ([text] if text else [])


async def test_media_are_named_with_a_suffix(telegram, owner, connect):
    for kind in ("voice", "video", "video_note", "audio"):
        owner.says(**{kind: telegram.store(b"x")})
    owner.says(document=telegram.store(b"x") | {"file_name": "scan", "mime_type": "image/png"})
    owner.sends_file("Makefile", b"x")
    names = [message.attachments[0].name for message in await take(connect())]
    media = ["voice-1.ogg", "video-2.mp4", "video_note-3.mp4", "audio-4.mp3"]
    assert names == [*media, "scan.png", "Makefile"]


async def test_a_moving_live_location_is_heard_once(owner, connect):
    shared = owner.says(location=PLACE | {"live_period": 900})
    owner.edits(shared, location={"latitude": 48.86, "longitude": 2.3})
    assert len(await take(connect())) == 1


# Sending


async def test_refused_formatting_is_sent_plain_with_its_addresses(telegram, owner, connect):
    telegram.refuse("sendMessage", 400, "Bad Request: can't parse entities")
    await deliver(connect(), owner, "**Read** [this](https://example.com/a)")
    assert owner.texts == ["Read this\nhttps://example.com/a"]


async def test_a_refused_photo_goes_as_a_document(owner, connect, tmp_path):
    (picture := tmp_path / "图 1.png").write_bytes(b"not a picture")
    await deliver(connect(), owner, "the chart", picture)
    [sent] = owner.received
    assert (sent.method, sent.file_name, sent.text) == ("sendDocument", "图 1.png", "the chart")
    assert sent.content == b"not a picture"


async def test_a_long_caption_follows_its_file(owner, connect, tmp_path):
    (report := tmp_path / "report.txt").write_text("figures")
    for caption in (full := "😀" * 512, full + "!"):
        await deliver(connect(), owner, caption, report)
    assert owner.texts == [full, "", full + "!"]


async def test_a_photo_over_the_limit_is_not_tried_as_one(telegram, owner, connect, tmp_path):
    (picture := tmp_path / "scan.png").write_bytes(b"\x89PNG".ljust(10_000_001))
    await deliver(connect(), owner, "", picture)
    assert [it.method for it in owner.received] == ["sendDocument"]
    assert not telegram.called("sendPhoto")


async def test_a_file_that_has_vanished_is_refused_for_good(owner, connect, tmp_path):
    with pytest.raises(Refused, match="cannot be read"):
        await deliver(connect(), owner, "", tmp_path / "gone.png")


async def test_a_rate_limit_carries_its_wait(telegram, owner, connect):
    telegram.refuse("sendMessage", 429, "Too Many Requests: retry after 280", retry_after=280)
    with pytest.raises(Unavailable) as raised:
        await deliver(connect(), owner, "**hello**")
    assert raised.value.after == 280


async def test_a_revoked_token_keeps_messages_for_later(owner, connect):
    with pytest.raises(Unavailable, match="refused the token"):
        await deliver(connect(token="4242:revoked-long-ago"), owner, "hello")


@pytest.mark.parametrize(
    "respond",
    [
        lambda request: web.Response(status=403, text=f"<h1>{request.path} is blocked</h1>"),
        lambda request: web.Response(status=307, headers={"Location": request.path}),
        lambda request: web.json_response({"ok": False, "description": request.path}, status=500),
    ],
    ids=["a firewall's page", "a redirect loop", "an echo"],
)
async def test_a_middlebox_causes_a_retry_and_cannot_expose_the_token(owner, connect, respond):
    async def handle(request):
        return respond(request)

    middlebox = Server()
    middlebox.app.router.add_post("/{path:.*}", handle)
    async with middlebox:
        with pytest.raises(Unavailable) as raised:
            await deliver(connect(api_url=middlebox.url), owner, "hello")
    assert TOKEN.partition(":")[2] not in "".join(traceback.format_exception(raised.value))


# Proxies


@asynccontextmanager
async def proxy(scheme, port):
    """A proxy that leads to `port` whatever is asked for. Yields its URL and what it relayed."""
    relayed = bytearray()

    async def pipe(reader, writer):
        with suppress(ConnectionError):
            while chunk := await reader.read(65536):
                relayed.extend(chunk)
                writer.write(chunk)
        writer.close()

    async def serve(reader, writer):
        if scheme != "http":  # an HTTP request needs no handshake, as it names its whole URL
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(b"\x05\x00")
            name_length = (await reader.readexactly(5))[4]
            await reader.readexactly(name_length + 2)
            writer.write(b"\x05\x00\x00\x01" + bytes(6))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    try:
        yield f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}", relayed
    finally:
        server.close()


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
async def test_polls_downloads_and_sends_go_through_the_proxy(telegram, owner, connect, scheme):
    async with proxy(scheme, telegram.port) as (url, relayed):
        messenger = connect(api_url=f"http://localhost:{telegram.port}", proxy=url)
        owner.sends_file("a.txt", b"file content", caption="inbound words")
        [message] = await take(messenger)
        chunks = [chunk async for chunk in messenger.download(message.attachments[0])]
        await deliver(messenger, owner, "outbound words")
        await messenger.close()
    assert (b"".join(chunks), owner.texts) == (b"file content", ["outbound words"])
    assert all(text in relayed for text in (b"inbound words", b"file content", b"outbound words"))


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_is_down_is_named(telegram, connect, scheme):
    async with proxy(scheme, telegram.port) as (url, _):
        pass
    with pytest.raises(Unavailable, match="Check the proxy"):
        await connect(proxy=url).poll()


# Signs of life


@asynccontextmanager
async def presence_of(messenger):
    quick = Rhythm(first_sign=0.01, tick=0.01, typing=0.05, progress=0.02)
    async with asyncio.TaskGroup() as tasks:
        yield Presence(messenger, Sender(messenger, tasks), tasks, quick)


async def test_long_work_has_one_silent_line_that_is_removed_at_the_end(owner, connect):
    route = Route("telegram", str(owner.id))
    async with presence_of(connect()) as presence:
        presence.show(Progress("s", route, ToolStarted("make build")))
        line = await owner.reads("step 1: make build")
        presence.show(Progress("s", route, ToolStarted("make test")))
        await until(lambda: "step 2: make test" in line.text)
        assert owner.received == [line] and line.silent
        presence.show(Progress("s", route, Idle()))
    assert owner.received == []


async def test_a_download_shows_in_the_progress_line_until_the_model_is_called(owner, connect):
    route = Route("telegram", str(owner.id))
    async with presence_of(connect()) as presence:
        presence.show(Progress("s", route, Status("Downloading: 5%")))
        line = await owner.reads("Downloading: 5%")
        presence.show(Progress("s", route, Thinking()))
        await until(lambda: line.text == "Working")
        presence.show(Progress("s", route, Idle()))


async def test_the_preview_of_an_answer_that_was_cut_off_goes_on(owner, connect):
    route = Route("telegram", str(owner.id))
    async with presence_of(connect()) as presence:
        for activity in (Text("Not this"), Thinking(), Text("One, "), Thinking(True), Text("two")):
            presence.show(Progress("s", route, activity))
        assert await until(lambda: owner.drafts) == ["One, two"]
        presence.show(Progress("s", route, Idle()))


async def test_signs_of_life_end_when_the_turn_moves_to_another_channel(owner, connect):
    async with presence_of(connect()) as presence:
        presence.show(Progress("s", Route("telegram", str(owner.id)), ToolStarted("make")))
        await owner.reads("make")
        presence.show(Progress("s", Route("weixin", "someone"), Text("Done")))
    assert (owner.received, owner.drafts) == ([], [])


async def test_a_progress_line_left_by_a_crash_is_removed_at_the_next_start(owner, connect):
    await connect().progress(str(owner.id), "Working")
    await take(connect())
    await until(lambda: not owner.received)


async def test_the_preview_of_a_long_answer_shows_its_end(owner, connect):
    await connect().preview(str(owner.id), "word " * 2000 + "**newest")
    assert owner.drafts[0].endswith("newest")
