"""How soon a ready task starts, on boards of two sizes. Run: python -m tests.bench.board"""

import asyncio
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

from tests.fakes.model import FakeModel, text_of, use
from tests.install import Install


async def measure(root, size):
    """A chain of scouts. Each gap is from one's answer until the model is asked for the next."""
    chain = [
        {"name": f"t{n}", "brief": "look", "role": "scout", "after": [f"t{n - 1}"] * bool(n)}
        for n in range(size)
    ]
    asked_at, leads = [], iter([use("delegate", tasks=chain)])

    def respond(request):
        model.requests.clear()
        if "You are a worker" not in text_of(request["messages"][0]):
            return next(leads, "Noted")
        asked_at.append(time.perf_counter())
        return "Seen"

    async with FakeModel() as model:
        model.default = respond
        install = Install(root, model)
        install.env |= {"ATHLETE_TEAM__TASKS_PER_TURN": "1000", "ATHLETE_TEAM__ASK_ABOVE": "1000"}
        running = await install.start("run", "go", stdin=asyncio.subprocess.DEVNULL)
        assert await running.child.wait() == 0, running.err
        started = time.perf_counter()
        assert len((await install.run("tasks", "--json")).json) == size
        listing = time.perf_counter() - started
    gaps = [(b - a) * 1000 for a, b in pairwise(asked_at)]
    print(
        f"{size:5} tasks: next starts in {median(gaps):.0f} ms "
        f"(p95 {quantiles(gaps, n=20)[-1]:.0f}); `athlete tasks` takes {listing:.2f} s"
    )


if __name__ == "__main__":
    for size in (50, 1000):
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure(Path(folder), size))
