import asyncio
import json
import random
import re

import pytest

from tests.fakes.model import Fail, Raw, text_of, use
from tests.fakes.server import until

STEPS, KILLS, WINDOW = 2000, 20, 32_000
REQUEST = "Count to two thousand, one command at a time."


class Script:
    """It knows only what each request shows it, as a real model would."""

    def __init__(self):
        self.random = random.Random(1)
        self.step = 0
        self.faults = []

    def __call__(self, request):
        self.requests.clear()  # two thousand of them would fill the memory
        sent = json.dumps(request)
        if not any(REQUEST in text_of(message) for message in request["messages"]):
            self.faults.append("the request was lost")
        if len(sent) / 4 > WINDOW:
            self.faults.append("the window was overrun")
        if (roll := self.random.random()) < 0.02:
            return Fail(self.random.choice([429, 500]), headers={"Retry-After": "0"})
        if roll < 0.023:
            return Raw(b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n')
        if roll < 0.027:
            return Fail(400, "Your input exceeds the context window of this model.")
        if "tools" not in request:
            return "Counting is under way."
        self.step = max(map(int, re.findall(r"echo (\d+) >>", sent)), default=0) + 1
        command = f"echo {self.step} >> log; seq 40"
        return "Counted" if self.step > STEPS else use("run_shell", command=command)


@pytest.mark.timeout(600)
async def test_two_thousand_steps_survive_kills_and_faults_in_a_small_window(install, model):
    install.allow_everything()
    install.env["ATHLETE_PROVIDER__CONTEXT_WINDOW"] = str(WINDOW)
    install.env["ATHLETE_BUDGET__STEPS_PER_TURN"] = "5000"
    model.default = script = Script()
    script.requests = model.requests
    chance, arguments = random.Random(2), [REQUEST]
    for kill in range(1, KILLS + 1):
        running = await install.start("run", *arguments, stdin=asyncio.subprocess.DEVNULL)
        await until(lambda: script.step >= kill * 95, timeout=200)  # noqa: B023
        await asyncio.sleep(chance.uniform(0, 0.02))
        await running.kill()
        arguments = ["--continue"]
    finished = await install.run("run", "--continue")

    assert (finished.code, finished.words, script.faults) == (0, "Counted\n", [])
    counted = [int(line) for line in (install.workspace / "log").read_text().split()]
    unknown = install.rows("SELECT id FROM executions WHERE outcome LIKE 'outcome unknown%'")
    assert counted == sorted(set(counted))
    assert STEPS - len(counted) <= len(unknown) <= KILLS
