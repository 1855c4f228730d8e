"""What a command imports is most of the time that it takes."""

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
