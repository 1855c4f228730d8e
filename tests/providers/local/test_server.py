import asyncio

import pytest

from athlete.config import Home, load
from athlete.providers import ModelError
from athlete.providers.local import LocalServer
from tests.processes import all_dead


@pytest.fixture
async def local(machine, monkeypatch):
    """Each call gives what one more Athlete process would have."""
    made = []

    def make():
        monkeypatch.setattr("os.environ", dict(machine.install.env))
        made.append(LocalServer(Home.locate(), load(Home.locate())))
        return made[-1]

    yield make
    for server in made:
        await server.close()


def ask(server, machine):
    return server.url(str(machine.gguf), lambda status: None)


async def test_run_answers_from_a_file_and_leaves_no_server_behind(machine, install):
    finished = await install.run("run", "hi")
    assert (finished.out, finished.err) == ("I am tiny\n", "· Loading tiny\n")
    await machine.none_running()


async def test_it_listens_on_loopback_and_holds_no_secret_but_its_own_key(machine, local):
    machine.install.env |= {
        "OPENAI_API_KEY": "sk-of-another-provider",
        "ATHLETE_LOCAL__ARGUMENTS": "--temp,0,--host,127.0.0.2",
    }
    _, key = await ask(local(), machine)
    process = await machine.process()
    assert {it.laddr.ip for it in process.net_connections()} == {"127.0.0.1"}
    assert "--temp" in process.cmdline()
    assert key not in " ".join(process.cmdline() + process.parent().cmdline())
    assert "OPENAI_API_KEY" not in process.environ()
    (record,) = machine.install.home.glob("local/servers/*/record")
    assert record.stat().st_mode & 0o077 == 0


async def test_processes_share_one_server_until_the_last_has_gone(machine, local):
    first, second = local(), local()
    one, other = await asyncio.gather(ask(first, machine), ask(second, machine))
    process = await machine.process()
    await first.close()
    assert one == other == await ask(second, machine)
    assert len(machine.starts) == 1
    await second.close()
    await all_dead(process)
    assert await ask(local(), machine) != one


async def test_killing_athlete_ends_the_server(machine, install):
    chat = await install.start()
    chat.type("hi")
    await chat.prints("I am tiny")
    assert "· Loading tiny" in chat.out
    process = await machine.process()
    keeper = process.parent()
    await chat.kill()
    await all_dead(process, keeper)


async def test_a_server_whose_keeper_was_killed_is_adopted_and_ended(machine, install, local):
    chat = await install.start()
    chat.type("hi")
    await chat.prints("I am tiny")
    process = await machine.process()
    process.parent().kill()
    await chat.kill()
    await ask(heir := local(), machine)
    assert len(machine.starts) == 1
    await heir.close()
    await all_dead(process)


async def test_a_server_that_died_is_started_again(machine, inside):
    assert await inside.ask("hi") == "I am tiny"
    process = await machine.process()
    keeper = process.parent()
    process.kill()
    await all_dead(process, keeper)
    assert await inside.ask("again") == "I am tiny"
    assert len(machine.starts) == 2


async def test_a_death_in_the_middle_of_a_request_costs_no_answer(machine, inside):
    machine.beside("die-once").touch()
    assert await inside.ask("hi") == "I am tiny"
    assert len(machine.starts) == 2


async def test_one_that_keeps_dying_is_quoted_and_may_be_tried_again(machine, local):
    machine.beside("crash").touch()
    with pytest.raises(ModelError, match=r"(?s)3 times.*key \[secret.*allocate buffer.*with 1"):
        await ask(server := local(), machine)
    assert len(machine.starts) == 3
    machine.beside("crash").unlink()
    await ask(server, machine)


async def test_one_that_never_loads_is_ended(machine, local, monkeypatch):
    monkeypatch.setattr("athlete.providers.local.server._LONGEST_LOAD", 1)
    machine.beside("hold").touch()
    with pytest.raises(ModelError, match="was not ready"):
        await ask(local(), machine)
    await machine.none_running()


async def test_stop_during_loading_leaves_it_loading_for_the_next_message(machine, inside):
    machine.beside("hold").touch()
    await inside.say("hi")
    await machine.process()
    assert "Stopped" in await inside.ask("/stop")
    machine.beside("hold").unlink()
    assert await inside.ask("again") == "I am tiny"
    assert len(machine.starts) == 1


async def test_a_missing_program_is_named_before_anything_is_downloaded(machine, local, hub):
    machine.server.unlink()
    with pytest.raises(ModelError, match="athlete setup"):
        await local().url("maker/Tiny-GGUF", lambda status: None)
    machine.install.env["ATHLETE_LOCAL__SERVER"] = "~/nothing"
    with pytest.raises(ModelError, match=r"local\.server is ~/nothing"):
        await local().url("maker/Tiny-GGUF", lambda status: None)
    assert not hub.fetched
