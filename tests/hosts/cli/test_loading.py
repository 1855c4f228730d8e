"""What a command imports is most of the time that it takes."""

import asyncio
import re

import pytest


async def imported_by(install, *arguments):
    install.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = await install.run(*arguments)
    assert done.code == 0
    return set(re.findall(r"\| +(\S+)$", done.err, re.MULTILINE))


async def test_help_loads_no_library_but_the_parser(install):
    modules = await imported_by(install, "--help")
    assert "typer" in modules
    assert not modules & {"rich", "pydantic", "asyncio", "sqlalchemy", "athlete.messages"}


@pytest.mark.parametrize("listing", ["status", "memory"])
async def test_a_listing_loads_neither_the_agent_nor_the_network(install, listing):
    modules = await imported_by(install, listing)
    assert "athlete.ledger" in modules
    assert not modules & {"athlete.agent", "athlete.builtin", "athlete.mcp", "aiohttp", "yarl"}


async def test_run_serve_and_the_plain_chat_load_no_part_of_the_screen(install):
    install.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for finished in await asyncio.gather(
        *(install.run(*it) for it in (["run", "hi"], ["serve"], []))
    ):
        assert "athlete.boundary" in finished.err
        assert "textual" not in finished.err and "hosts.tui" not in finished.err
