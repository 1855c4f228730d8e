"""What snapshots add to a turn in 50,000 files. Run: python -m tests.bench.large_workspace"""

import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pytest

from tests.fakes.model import FakeModel, use
from tests.inside import OWNER, Inside
from tests.install import Install

FILES, RUNS = 50_000, 9


def fill(root):
    for number in range(FILES):
        folder = root / f"package{number // 1000}" / f"module{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_text(os.urandom(500).hex())


async def timed(inside, text):
    started = time.perf_counter()
    await inside.say(text)
    while not await inside.channel.next_delivery(OWNER):  # `hears` alone gives up too soon
        await asyncio.sleep(0.01)
    await inside.hears()
    return time.perf_counter() - started


async def turns(inside, enabled):
    """The model answers at once, so none of the closing snapshot is hidden behind it."""
    inside.install.env["ATHLETE_UNDO__ENABLED"] = str(enabled)
    await inside.start()
    seconds = []
    for run in range(RUNS + 1):
        inside.model.will(
            use("run_shell", command=f"echo {run} >> package0/module0/file0.py"), "Ok"
        )
        seconds.append(await timed(inside, "go"))
    return seconds


async def main(root):
    async with FakeModel() as model:
        inside = Inside(install := Install(root, model), model, pytest.MonkeyPatch())
        install.allow_everything()
        fill(install.workspace)
        bare = median((await turns(inside, False))[1:])
        first, *later = (it - bare for it in await turns(inside, True))
        print(f"the first turn +{first:.1f} s")
        print(f"later turns +{median(later):.2f} s (median), +{max(later):.2f} s (worst)")
        model.will(use("run_shell", command="rm -rf ./*"), "Ok")
        await timed(inside, "go")
        seconds = await timed(inside, "/undo")
        back = sum(1 for _ in install.workspace.rglob("*.py"))
        print(f"/undo of rm -rf {seconds:.1f} s, {back:,} files back")
        await inside.close()
    return median(later) < 1 and back == FILES


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(main(Path(folder))))
