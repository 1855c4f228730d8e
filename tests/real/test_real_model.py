"""Athlete, installed from its wheel, does a task on a real model: `make real-model`.

GGUF names a model of your own, with its own chat template. LLAMA_ARG_THREADS and llama-server's
other variables apply.
"""

import asyncio
import os
import secrets
import shutil
import socket
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import aiohttp
import pytest

from athlete.config import Home, Settings
from athlete.messages import Input, Instructions, Result
from athlete.providers import Catalog, ModelClient, Overflow, Prompt, ToolSpec
from athlete.providers.presets import Api
from tests.fakes.model import KEY
from tests.fakes.server import until
from tests.fakes.telegram import TOKEN, FakeTelegram
from tests.providers.talk import PNG
from tests.real import smollm
from tests.test_packaging import ROOT, build_wheel, run

# The first run downloads the model, and one busy core takes minutes to read the prompt.
pytestmark = pytest.mark.timeout(0)
PATIENCE = 15 * 60

# Given a bare file name, SmolLM2 makes up a folder for it.
TASK = 'Read the file at the path "./door.txt" and tell me the door code.'

NO_SERVER = """llama-server is not on PATH. Install it with one of:
    brew install llama.cpp
    conda install -c conda-forge 'llama.cpp=*=cpu*'"""


def model_arguments():
    if own := os.environ.get("GGUF"):
        return ["--model", Path(own).expanduser(), "--ctx-size", "16384"]
    return [
        *("--model", smollm.cached_gguf(), "--chat-template-file", smollm.TEMPLATE),
        # So small a model is only dependable when greedy, and may never stop by itself.
        *("--ctx-size", "8192", "--temp", "0", "--predict", "256"),
    ]


async def healthy(url):
    with suppress(aiohttp.ClientConnectionError):
        async with aiohttp.request("GET", f"{url}/health") as response:
            return response.ok
    return False


@pytest.fixture
async def model(tmp_path):
    """Takes the place of the fake model, so that `install` points here."""
    if not shutil.which("llama-server"):
        pytest.fail(NO_SERVER, pytrace=False)
    command = ["llama-server", "--jinja", *model_arguments(), "--parallel", "1", "--api-key", KEY]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path / "llama-server.log"
    print(f"\nStarting llama-server, with its log in {log}")
    with log.open("wb") as output:
        server = await asyncio.create_subprocess_exec(
            *command, "--host", "127.0.0.1", "--port", str(port), stdout=output, stderr=output
        )
    url = f"http://127.0.0.1:{port}"
    try:
        async with asyncio.timeout(PATIENCE):
            while not await healthy(url):
                assert server.returncode is None, log.read_text(errors="replace")[-2000:]
                await asyncio.sleep(0.2)
        yield SimpleNamespace(url=url)
    finally:
        with suppress(ProcessLookupError):
            server.kill()
        await server.wait()


@pytest.fixture
def from_wheel(tmp_path, monkeypatch):
    """Makes `install` run a wheel in a new environment that has only what the wheel asks for."""
    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", python.parents[1])
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--constraint", ROOT / "config/constraints.txt", build_wheel(tmp_path))
    monkeypatch.setattr("tests.install.COMMAND", str(python.with_name("athlete")))


async def test_a_chat_message_becomes_a_tool_call_and_a_reply(install, from_wheel):
    # Only a tool's result can tell the model this number.
    code = str(100_000 + secrets.randbelow(900_000))
    (install.workspace / "door.txt").write_text(f"The door code is {code}.\n")

    async with FakeTelegram() as telegram:
        owner = telegram.person(1001, "Olive")
        install.env |= {
            "ATHLETE_TELEGRAM__TOKEN": TOKEN,
            "ATHLETE_TELEGRAM__API_URL": telegram.url,
            "ATHLETE_TELEGRAM__ALLOWED_USERS": str(owner.id),
        }
        serve = await install.start("serve")
        print(">", owner.says(TASK)["text"])

        def replies():
            return [sent.text for sent in owner.received if not sent.silent]

        await until(lambda: replies() or serve.child.returncode is not None, PATIENCE)
        print("<", *replies())

    assert code in "".join(replies()), serve.err
    assert not telegram.invalid


async def test_one_conversation_moves_through_every_format(model, tmp_path):
    """Each format makes a call, and the next one is given its result."""
    arguments = {"type": "object", "properties": {"door": {"type": "string"}}, "required": ["door"]}
    tools = [ToolSpec("get_code", "Look up a door's code", arguments)]
    entries = [Instructions("Use the tool.")]

    async def ask(api, *more):
        provider = {"base_url": f"{model.url}/v1", "api_key": KEY, "model": "m", "api": api}
        given = Home(tmp_path), Settings(provider=provider | {"timeout": PATIENCE})
        async with AsyncExitStack() as stack:
            client, chosen = ModelClient(*given), Catalog(*given).resolve()
            stack.push_async_callback(client.close)
            assert await client.window(chosen) in (8192, 16384)
            prompt = Prompt([*entries, *more], tools, "session")
            reply = await client.complete(chosen, prompt, lambda _: None)
        print(api, repr(reply.text), *reply.calls, reply.usage)
        entries.extend([*more, reply])
        return reply

    apis = list(get_args(Api))
    for door, api, following in zip(("red", "blue", "green"), apis, apis[1:] + apis, strict=False):
        code = str(100_000 + secrets.randbelow(900_000))
        (made,) = (await ask(api, Input(f"Look up the code of the {door} door."))).calls
        assert door in made.arguments
        answer = await ask(following, Result(made.id, f"The code is {code}."))
        assert code in answer.text
        assert answer.usage.input_tokens > answer.usage.cached_tokens > 0

    (picture := tmp_path / "door.png").write_bytes(PNG)
    for api in apis:
        with pytest.raises(Overflow) as overflow:
            await ask(api, Input("word " * 20_000, (str(picture),)))  # the image is refused first
        assert overflow.value.limit in (8192, 16384)
