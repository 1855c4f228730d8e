"""A new command, tool or view fails here until `make bench` has a case for it."""

import pytest

from tests.bench.__main__ import measure
from tests.bench.wide import commands, tools, views


def test_every_command_is_timed_or_has_a_reason_not_to_be():
    assert not commands.forgotten(), "add these to tests/bench/wide/commands.py"


def test_every_request_of_the_dashboard_is_timed():
    assert not views.forgotten(), "add these to tests/bench/wide/views.py"


async def test_every_tool_is_timed(install, inside):
    install.env["ATHLETE_MINERU__TOKEN"] = "brings-its-tools"
    await inside.start()
    registered = [it["name"] for it in await inside.athlete.tools()]
    assert not tools.forgotten(registered), "add these to tests/bench/wide/tools.py"


@pytest.mark.timeout(60)
async def test_the_gauges_still_fit_the_program():
    [cases] = (await measure(["loads"], 0.05, True, "^A turn in a new session$")).values()
    [figure] = cases.values()
    assert not figure.failure and figure.usual("cpu") > 0 and figure.worst("held") > 0
