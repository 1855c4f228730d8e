"""Conversations through the whole product, across formats, with the vendors' SDKs as referees."""

import base64
from itertools import pairwise

import pytest

from tests.fakes.anthropic import FakeAnthropic
from tests.fakes.model import KEY, FakeModel, Say, call, use
from tests.fakes.reasoner import FakeReasoner, text_only
from tests.fakes.responses import FakeResponses
from tests.inside import GUEST
from tests.providers.sdk_types import conforms
from tests.providers.talk import PNG


@pytest.fixture
async def fakes(install, serve):
    """One server for each format. Each takes only its own key."""
    chat, anthropic = await serve(FakeModel("sk-chat")), await serve(FakeAnthropic("sk-anthropic"))
    responses = await serve(FakeResponses())
    install.env |= {
        "ATHLETE_PROVIDER__BASE_URL": f"{responses.url}/v1",
        "ATHLETE_PROVIDER__API": "responses",
        "OPENAI_BASE_URL": f"{chat.url}/v1",
        "OPENAI_API_KEY": chat.key,
        "ANTHROPIC_BASE_URL": anthropic.url,
        "ANTHROPIC_API_KEY": anthropic.key,
    }
    (install.workspace / "cat.png").write_bytes(PNG)
    return {"test-model": responses, "anthropic/claude": anthropic, "openai/gpt": chat}


async def tour(inside, fakes):
    """Twice round, so that each model meets both its own reasoning and the others'."""
    for name, fake in [*fakes.items()] * 2:
        assert name in await inside.ask(f"/model {name} high")
        calls = [call("read_file", path="cat.png"), call("read_file", path="none.txt")]
        fake.will(Say("Looking", calls, thinking=f"{name} ponders"), Say("A cat", thinking="Hm"))
        assert await inside.ask("What is in cat.png?") == "A cat"
        await inside.start()


async def test_one_conversation_moves_through_every_format_as_the_sdks_type_them(inside, fakes):
    from anthropic.types.message_create_params import MessageCreateParamsStreaming
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    await tour(inside, fakes)
    for name, fake in fakes.items():
        last = str(fake.requests[-1])
        assert not fake.invalid
        assert last.count(base64.b64encode(PNG).decode()) == last.count("Looking") >= 4
        assert last.count(f"{name} ponders") == last.count("ponders") == 2
        for earlier, later in pairwise(fake.wire):
            assert later.startswith(earlier.removesuffix(b"]}"))

    responses, anthropic, chat = (it.requests[-1] for it in fakes.values())
    for message in chat["messages"]:
        message.pop("reasoning_content", None)  # OpenAI itself neither sends nor knows it
    assert conforms(responses, ResponseCreateParamsStreaming)
    assert conforms(anthropic, MessageCreateParamsStreaming)
    assert conforms(chat, CompletionCreateParamsStreaming)
    del anthropic["messages"][0]["content"][0]["text"]
    assert not conforms(anthropic, MessageCreateParamsStreaming)


async def test_the_sdks_accept_what_the_fakes_send(fakes):
    import anthropic
    import openai

    def client(sdk, kind, fake, path):
        fake.will(Say("Looking", [call("read", path="中")], thinking="Hm"))
        return kind(
            base_url=fake.url + path,
            api_key=fake.key,
            default_headers={"x-api-key": fake.key},
            http_client=sdk.DefaultAsyncHttpxClient(trust_env=False),
            _strict_response_validation=True,
        )

    responses, messages, chat = fakes.values()
    said = [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
    async with (
        client(openai, openai.AsyncOpenAI, responses, "/v1") as sdk,
        sdk.responses.stream(model="m", input=said, store=False) as stream,
    ):
        whole = await stream.get_final_response()
        assert [it.type for it in whole.output] == ["reasoning", "message", "function_call"]
    async with (
        client(anthropic, anthropic.AsyncAnthropic, messages, "") as sdk,
        sdk.messages.stream(model="m", messages=said, max_tokens=9) as stream,
    ):
        thought, text, used = (await stream.get_final_message()).content
        assert (thought.thinking, text.text, used.input) == ("Hm", "Looking", {"path": "中"})
    async with (
        client(openai, openai.AsyncOpenAI, chat, "/v1") as sdk,
        sdk.chat.completions.stream(model="m", messages=said) as stream,
    ):
        message = (await stream.get_final_completion()).choices[0].message
        assert (message.content, message.tool_calls[0].function.name) == ("Looking", "read")


async def test_an_old_image_does_not_block_a_text_only_model(inside, model, serve):
    deepseek = await serve(FakeReasoner())
    deepseek.default = text_only("You're welcome")
    inside.install.env |= {"DEEPSEEK_BASE_URL": f"{deepseek.url}/v1", "DEEPSEEK_API_KEY": KEY}
    (inside.workspace / "cat.png").write_bytes(PNG)
    model.will(use("read_file", path="cat.png"), "A cat")
    await inside.ask("Look at cat.png")
    await inside.ask("/model deepseek/v4")
    assert await inside.ask("thanks") == "You're welcome"
    assert "cat.png is not shown" in str(deepseek.heard())
    await inside.ask("/model default")
    await inside.ask("Look again")
    assert "image_url" in str(model.requests[-1])


async def test_the_model_and_the_level_change_apart_and_only_for_that_conversation(inside, model):
    async def asked():
        await inside.ask("Hi")
        return model.requests[-1]["model"], model.requests[-1].get("reasoning_effort")

    assert "Model: test-model at 127.0.0.1" in await inside.ask("/model")
    await inside.ask("/model HIGH")
    assert await asked() == ("test-model", "high")
    await inside.ask("/model bigger")
    assert await asked() == ("bigger", "high")
    assert "Model: bigger" in await inside.ask("/status")
    await inside.ask("/new")
    assert await asked() == ("test-model", None)


async def test_a_choice_that_is_refused_changes_nothing(inside):
    assert "ANTHROPIC_API_KEY" in await inside.ask("/model anthropic/claude high")
    assert "neither" in await inside.ask("/model bigger extreme")
    assert "Only the owner" in await inside.ask("/model bigger", GUEST)
    assert await inside.ask("/model", GUEST) == "Model: test-model\nThinking: as the model chooses"
    assert inside.install.rows("SELECT model, thinking FROM sessions") == [(None, None)] * 2


async def test_the_model_option_stays_with_the_session_and_takes_no_other_key(install, fakes):
    assert (await install.run("run", "--model", "anthropic/claude", "Hi")).code == 0
    assert (await install.run("run", "--continue", "Again")).code == 0
    assert [len(it.requests) for it in fakes.values()] == [0, 2, 0]
