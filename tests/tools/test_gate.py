import asyncio
import re
import threading

import pytest

from athlete.tools import Context, Governance, Outcome, Params, tool
from athlete.workspace.snapshots import Store
from tests.fakes.model import KEY, Say, call, raw_call, use
from tests.fakes.server import until


def host_tool(function, effect="read", **governance):
    async def custom(params: Params, context: Context) -> Outcome:
        """A tool of the test's."""
        return await function()

    return tool(Governance(effect, "low", **governance))(custom)


async def test_malformed_calls_become_results_and_the_session_goes_on(inside):
    results = await inside.calls(
        raw_call("read_file", '{"path": '),
        raw_call("read_file", "[]"),
        raw_call("read_file", "[" * 100_000),
        call("read_file", file="x"),
        call("no such tool!"),
        call("write_file", path="f", content="\ud83d"),
        call("write_file", path="g", content="fine"),
    )
    assert all("one JSON object" in result for result in results[:3])
    assert "path: Field required" in results[3]
    assert "There is no tool" in results[4]
    assert results[5].startswith("Error")
    assert (inside.workspace / "g").read_text() == "fine"
    assert (await inside.ask("and now?")).endswith("and now?")


async def test_repeated_call_ids_are_told_apart(inside):
    for _ in range(2):
        made = [raw_call("search_files", "", id="call_0") for _ in range(2)]
        assert await inside.calls(*made) == ["Nothing found."] * 2


async def test_calls_in_a_response_that_was_cut_off_are_not_run(inside, model):
    model.will(Say(calls=[call("write_file", path="f", content="half")], finish="length"))
    assert "output limit" in await inside.ask("go")
    assert not (inside.workspace / "f").exists()


async def test_parallel_calls_run_together(inside):
    both = asyncio.Barrier(2)

    async def meet():
        await both.wait()
        return Outcome("met")

    inside.tools = [host_tool(meet, parallel=True, timeout=20)]
    assert await inside.calls(call("custom"), call("custom")) == ["met", "met"]


async def test_a_tool_that_hangs_is_timed_out(inside):
    inside.tools = [host_tool(asyncio.Event().wait, timeout=0.01)]
    assert "took too long" in await inside.use("custom")


async def test_a_tool_that_crashes_leaks_no_secret(inside):
    async def crash():
        raise RuntimeError(f"bad key {KEY}")

    inside.tools = [host_tool(crash)]
    assert (await inside.use("custom")).startswith("Error: bad key [secret")
    logged = (inside.install.home / "logs" / "athlete.jsonl").read_text()
    assert "Traceback" in logged
    assert KEY not in logged


async def test_any_tools_long_output_goes_to_a_file(inside):
    async def flood():
        return Outcome("".join(f"{n}\n" for n in range(1, 50_000)))

    inside.tools = [host_tool(flood)]
    path = re.search(r"Page through (\S+) with", await inside.use("custom"))[1]
    assert (await inside.use("read_file", path=path, offset=777, limit=1)).startswith("777\n")


@pytest.mark.parametrize(
    ("after_crash", "runs", "result"), [("unknown", 1, "outcome is unknown"), ("repeat", 2, "ran")]
)
async def test_an_interrupted_call_is_repeated_only_if_that_is_safe(
    inside, model, after_crash, runs, result
):
    started, first = [], asyncio.Event()

    async def act():
        started.append(1)
        if not first.is_set():
            first.set()
            await asyncio.Event().wait()
        return Outcome("ran")

    inside.tools = [host_tool(act, after_crash=after_crash)]
    model.will(use("custom"))
    await inside.say("go")
    await first.wait()
    await inside.start()
    assert result in await inside.hears()
    assert len(started) == runs


async def test_read_only_refuses_every_change_from_any_source(inside):
    inside.install.env["ATHLETE_PERMISSIONS__PROFILE"] = "read-only"
    inside.tools = [host_tool(pytest.fail, "external")]
    *refused, listing = await inside.calls(
        call("write_file", path="f", content=""),
        call("run_shell", command="touch f"),
        call("custom"),
        call("search_files"),
    )
    assert all("read-only" in result for result in refused)
    assert listing == "Nothing found."


async def test_a_reply_is_stored_before_its_calls_wait_for_a_snapshot(inside, model, monkeypatch):
    taken, take = threading.Event(), Store.take
    monkeypatch.setattr(Store, "take", lambda store: taken.wait(30) and take(store))
    model.will(use("write_file", path="f", content="paid for"), "Done")
    await inside.say("go")
    await until(lambda: inside.install.rows("SELECT id FROM journal WHERE entry LIKE '%paid for%'"))
    assert not (inside.workspace / "f").exists()
    taken.set()
    assert await inside.hears() == "Done"
