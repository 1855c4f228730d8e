from typing import get_args

from athlete.config.settings import ROLES
from athlete_hosts.cli.context import RoleName


async def test_each_role_brings_its_own_instructions_from_the_next_turn(inside, model):
    inside.install.env["ATHLETE_ROLE"] = "research"
    await inside.ask("hello")
    assert "Your role is research" in model.heard("system")[0]
    assert (await inside.ask("/role")).startswith("Role: research.")
    assert "Choose one of" in await inside.ask("/role ../lead")
    endings = set()
    for role in ROLES:
        assert await inside.ask(f"/role {role.upper()}") == f"Role: {role}."
        await inside.ask("again")
        latest = [it for it in model.heard() if "You are finished when" in it][-1]
        endings.add(latest.partition("You are finished when")[2])
    assert len(endings) == len(ROLES)


def test_the_command_line_offers_every_role():
    assert get_args(RoleName) == ROLES
