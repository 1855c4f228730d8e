"""One process of claimants: each takes and finishes tasks until none is left, and prints them."""

import asyncio
import sys
from pathlib import Path

from athlete.config import Home, Settings
from athlete.events import Bus
from athlete.ledger import Ledger, tasks
from athlete.orchestrator.team import claiming


async def main(home, *teammates):
    ledger, settings = Ledger(Home(Path(home)), Bus()), Settings(team={"workers": 50})

    async def work(teammate):
        while task := await ledger.write(claiming.claim, settings, teammate):
            print(task.id, teammate)
            await ledger.write(tasks.end, task, "done", "claimed")

    print("ready", flush=True)
    sys.stdin.readline()
    await asyncio.gather(*map(work, teammates))
    ledger.close()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
