"""What 500 skills and 10 MCP servers cost. Run: .venv/bin/python -m tests.bench.many_skills"""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from athlete.config import Home, trust
from athlete.ledger import sessions
from athlete.skills import Skills
from tests.fakes.model import FakeModel
from tests.install import Install
from tests.skills.folders import many

RUNS = 9


def installation(root, model, scope):
    root.mkdir()
    install = Install(root, model)
    if scope != "none":
        server = {"command": sys.executable, "args": ["-c", "input()"]}
        servers = {f"server{number}": server for number in range(10)}
        (install.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        many(
            install.home / "skills" if scope == "user" else install.workspace / ".agents/skills",
            500,
        )
    if scope == "workspace":
        trust.set_trust(Home(install.home), install.workspace, trusted=True)
    return install


async def start_up(install, model):
    """Seconds from starting `athlete run` until the model is asked, and that request's bytes."""
    asked_at = []
    model.will(lambda _: asked_at.append(time.perf_counter()) or "Hello")
    started = time.perf_counter()
    finished = await install.run("run", "Hello")
    assert finished.code == 0, finished.err
    return asked_at[0] - started, len(model.wire[-1])


def listing_times(install):
    source, session, times = Skills(Home(install.home)), sessions.blank(install.workspace), []
    for _ in range(10):
        time.sleep(0.11)  # or it would share the last look
        started = time.perf_counter()
        source.offers(session)
        times.append((time.perf_counter() - started) * 1000)
    return f"listing {times[0]:.0f} ms at first, then {median(times):.1f} ms a turn"


async def main(root):
    async with FakeModel() as model:
        installs = {it: installation(root / it, model, it) for it in ("none", "user", "workspace")}
        # In turns, so that a busy moment falls on all alike. The first round makes the ledgers.
        rounds = [
            {scope: await start_up(install, model) for scope, install in installs.items()}
            for _ in range(RUNS + 1)
        ][1:]
    worst = 0
    for scope, install in installs.items():
        seconds, size = (median(it[scope][n] for it in rounds) for n in (0, 1))
        slower, larger = (median(it[scope][n] / it["none"][n] - 1 for it in rounds) for n in (0, 1))
        worst = max(worst, slower, larger)
        print(
            f"{scope:9} start-up {seconds:.2f} s ({slower:+.0%}), "
            f"request {size:,} bytes ({larger:+.0%}), {listing_times(install)}"
        )
    return worst < 0.5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(main(Path(folder).resolve())))
