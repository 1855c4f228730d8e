"""What holds in every format: images, history from elsewhere, connections and windows."""

import asyncio
import base64

import pytest
from aiohttp import web

from athlete.messages import Call, Input, Reply, Result
from athlete.providers import ModelError, Transient, client
from athlete.redaction import PLACEHOLDER
from tests.fakes.model import KEY, Fail, FakeModel, Say, chat_events, encoded
from tests.fakes.server import Server
from tests.providers.talk import FAKES, PNG


@pytest.fixture
def picture(tmp_path):
    def picture(name):
        (tmp_path / name).write_bytes(PNG + name.encode())
        return Input("Look", (str(tmp_path / name),))

    return picture


def holds(request, name):
    return base64.b64encode(PNG + name.encode()).decode() in str(request)


@pytest.mark.parametrize("kind", FAKES)
@pytest.mark.parametrize("refusal", [Fail(400), Fail(500, "image input is not supported")])
async def test_a_refused_image_becomes_a_note_and_is_not_tried_again(
    talk_to, picture, kind, refusal
):
    talk = await talk_to(kind)
    talk.entries.append(picture("cat.png"))
    await talk.step(refusal, "No eyes")
    await talk.step("Welcome")
    assert [holds(it, "cat.png") for it in talk.fake.requests] == [True, False, False]
    assert "cat.png is not shown" in str(talk.sent)


@pytest.mark.parametrize(("status", "kept"), [(400, [True, False]), (413, [False, True])])
async def test_a_bad_image_costs_only_itself_and_a_full_request_the_old_ones(
    talk_to, picture, status, kept
):
    talk = await talk_to()
    talk.entries.append(picture("old.png"))
    await talk.step("Seen")
    talk.entries.append(picture("new.png"))
    await talk.step(Fail(status), "Seen")
    assert [holds(talk.sent, "old.png"), holds(talk.sent, "new.png")] == kept


async def test_a_refusal_that_was_not_about_the_image_does_not_lose_it(talk_to, picture):
    talk = await talk_to()
    talk.entries.append(picture("cat.png"))
    with pytest.raises(ModelError):
        await talk.step(Fail(400), Fail(400))
    await talk.step("A cat")
    assert holds(talk.sent, "cat.png")


@pytest.mark.parametrize("kind", FAKES)
async def test_odd_history_from_another_provider_is_made_valid(talk_to, kind):
    calls = (Call("functions.read:0", "read", '{"path": '), Call("c" * 80, "read", "[NaN]"))
    talk = await talk_to(kind)
    talk.entries += [Reply("\n", calls, model="kimi/k2"), *(Result(it.id, "") for it in calls)]
    talk.entries += [Reply(cut_off=True), Input("", ("/gone.png",))]
    await talk.step("Hi")
    assert "the file is gone" in str(talk.sent)
    assert "functions.read" not in str(talk.sent)


@pytest.mark.parametrize("kind", FAKES)
async def test_a_cut_off_reply_says_so(talk_to, kind):
    reply = await (await talk_to(kind)).step(Say("Half", finish="length"))
    assert (reply.text, reply.cut_off) == ("Half", True)


async def test_stored_reasoning_holds_no_secret_and_no_half_character(talk_to):
    talk = await talk_to()
    await talk.step(Say("Hi", thinking=f"{KEY} \ud83d"))
    await talk.step("Bye")
    assert talk.replies_sent[0]["reasoning_content"] == f"{PLACEHOLDER} \ufffd"


def answering(handler, method="POST", path="/v1/chat/completions"):
    class Answering(Server):
        api = "chat"

        def __init__(self):
            super().__init__()
            self.app.router.add_route(method, path, handler)

        def will(self):
            pass

    return Answering


def dripping(start):
    async def drip(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(start)
        while True:
            await response.write(b": still here\n\n")
            await asyncio.sleep(0.01)

    return answering(drip)


async def test_a_stream_of_nothing_but_keep_alives_times_out(talk_to):
    talk = await talk_to(dripping(b""), timeout="0.1")
    with pytest.raises(Transient, match="silent"):
        await talk.step()


async def test_a_finished_reply_does_not_wait_for_the_connection_to_end(talk_to, monkeypatch):
    monkeypatch.setattr(client, "_SECONDS_TO_END", 0.02)
    first, rest = chat_events(Say("Hi"))
    assert (await (await talk_to(dripping(encoded(first + rest)))).step()).text == "Hi"


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
async def test_a_body_or_an_event_that_is_too_long_is_not_asked_for_again(talk_to, kind):
    async def flood(_request):
        return web.Response(body=b"data: " + b"x" * 33_000_000, content_type=kind)

    with pytest.raises(ModelError, match=r"over 32 MB\. Set provider") as raised:
        await (await talk_to(answering(flood))).step()
    assert not isinstance(raised.value, Transient)


async def test_a_stream_with_no_end_is_given_up(talk_to, monkeypatch):
    monkeypatch.setattr(client, "_LARGEST_STREAM", 50)
    with pytest.raises(ModelError, match="over 50 bytes"):
        await (await talk_to(dripping(b""))).step()


async def test_a_key_does_not_follow_a_redirect(talk_to, serve):
    elsewhere = await serve(FakeModel())

    async def redirect(_request):
        raise web.HTTPTemporaryRedirect(elsewhere.url + elsewhere.path)

    with pytest.raises(ModelError, match="redirects"):
        await (await talk_to(answering(redirect))).step()
    assert not elsewhere.wire


def recording(seen, fact):
    async def answer(request):
        seen.append(fact(request))
        first, rest = chat_events(Say("Hi"))
        return web.Response(body=encoded(first + rest), content_type="text/event-stream")

    return answering(answer)


async def test_one_connection_serves_every_step(talk_to):
    ports = []
    talk = await talk_to(recording(ports, lambda it: it.transport.get_extra_info("peername")))
    await talk.step()
    await talk.step()
    assert ports[0] == ports[1]


async def test_a_remote_server_is_reached_through_the_proxy_and_a_local_one_is_not(talk_to, serve):
    proxied = []
    proxy = await serve(recording(proxied, lambda it: it.host)())
    await (await talk_to(HTTP_PROXY=proxy.url)).step("Hi")
    await (await talk_to(base_url="http://model.invalid/v1", HTTP_PROXY=proxy.url)).step()
    assert proxied == ["model.invalid"]


@pytest.mark.parametrize(
    ("preset", "path", "said", "window"),
    [
        ("", "/v1/models", {"data": [{"id": "m", "max_model_len": 9}]}, 9),
        ("", "/v1/models", {"data": [{"owned_by": "llamacpp", "meta": {"n_ctx": 9}}]}, 9),
        ("openrouter", "/v1/models", {"data": [{"id": "m", "context_length": 9}]}, 9),
        ("anthropic", "/v1/models", {"data": [{"id": "m", "max_input_tokens": 9}]}, 9),
        ("ollama", "/api/ps", {"models": [{"model": "m:latest", "context_length": 9}]}, 9),
        ("llama.cpp", "/props", {"default_generation_settings": {"n_ctx": 9}}, 9),
        ("deepseek", "/v1/models", {"data": [{"id": "x", "context_length": 9}]}, 128_000),
        ("", "/v1/models", ["nonsense"], None),
    ],
)
async def test_the_server_is_asked_once_for_its_window(talk_to, preset, path, said, window):
    asked = []

    async def describe(request):
        asked.append(request)
        return web.json_response(said)

    talk = await talk_to(answering(describe, "GET", path), preset=preset)
    assert [await talk.client.window(talk.model) for _ in range(2)] == [window, window]
    assert len(asked) == 1


async def test_the_window_that_is_set_is_for_the_configured_model_alone(talk_to):
    talk = await talk_to(preset="openai", context_window="4096")
    assert await talk.client.window(talk.model) == 4096
    assert await talk.client.window(talk.catalog.resolve("another")) == 128_000
