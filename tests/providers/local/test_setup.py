"""`athlete setup`, answered through a pipe."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from athlete.config import Home, load
from athlete.providers import Catalog
from athlete_hosts.cli.app import app
from tests.providers.local.hub import REPO

OLD_KEY, NEW_KEY = "sk-old-0123456789", "sk-new-0123456789"


@pytest.fixture(autouse=True)
def no_model(machine):
    del machine.install.env["ATHLETE_PROVIDER__MODEL"]


@pytest.fixture
def setup(install, monkeypatch):
    """The command in this process, which is quicker."""
    monkeypatch.setattr("os.environ", install.env)
    return lambda typed: CliRunner().invoke(app, ["setup"], input=typed)


@pytest.fixture
def chosen(setup):
    def resolve():
        model = Catalog(Home.locate(), load(Home.locate())).resolve()
        return model.name, model.server.url, model.server.api, model.server.key

    return resolve


@pytest.fixture
def old_server(install):
    provider = {"base_url": "https://old.invalid/v1", "model": "old", "api": "anthropic"}
    (install.home / "config.json").write_text(json.dumps({"provider": provider}))
    (install.home / ".env").write_text(f"ATHLETE_PROVIDER__API_KEY={OLD_KEY}\n")


def with_only_conda(machine, ending=""):
    """A conda that copies the stand-in into the prefix that it is given."""
    packaged = shlex.quote(str(machine.server.rename(machine.beside("llama-server"))))
    find_prefix = 'while [ "$1" != --prefix ]; do shift; done'
    machine.add(
        "conda", f'{find_prefix}; /bin/mkdir -p "$2/bin"; /bin/cp {packaged} "$2/bin"{ending}'
    )


async def test_a_machine_with_nothing_reaches_an_answer(machine, install):
    with_only_conda(machine)
    setup = await install.run("setup", stdin=f"\n{REPO}\ny\n")
    assert "Downloading Tiny-Q4_K_M.gguf" in setup.err
    assert (await install.run("run", "hi")).out == "I am Tiny-Q4_K_M\n"


def test_nothing_is_installed_unasked_and_a_failed_install_is_not_used(machine, install, setup):
    with_only_conda(machine, "; exit 3")
    failed = setup(f"local\n{machine.gguf}\ny\n")
    assert "conda exited with 3" in str(failed.exception)
    machine.add("brew", f"echo >{shlex.quote(str(machine.beside('brewed')))}")
    declined = setup(f"local\n{machine.gguf}\nn\n")
    assert "with Homebrew?" in declined.stdout
    assert " install " in str(declined.exception)
    assert not machine.beside("brewed").exists()
    assert not (install.home / "config.json").exists()


def test_a_key_that_is_found_is_offered_first_and_not_copied(install, setup, chosen):
    install.env["DEEPSEEK_API_KEY"] = NEW_KEY
    done = setup("99\n\ndeepseek-chat\n")
    assert "Type 1 to" in done.stderr
    assert chosen() == ("deepseek/deepseek-chat", "https://api.deepseek.com", "chat", NEW_KEY)
    assert not (install.home / ".env").exists()


def test_a_preset_inherits_nothing_from_the_last_server(setup, old_server, chosen):
    setup(f"deepseek\ndeepseek-chat\ntwo words\n{NEW_KEY}\n")
    assert chosen() == ("deepseek/deepseek-chat", "https://api.deepseek.com", "chat", NEW_KEY)


@pytest.mark.parametrize(("host", "key"), [("old", OLD_KEY), ("new", "")])
def test_a_saved_key_stays_with_its_own_server(setup, old_server, chosen, host, key):
    url = f"https://{host}.invalid/v1"
    setup(f"{url}\nother\n\n")
    assert chosen() == ("other", url, "anthropic" if key else "chat", key)


def test_leaving_half_way_changes_nothing(setup, old_server, chosen):
    assert setup("https://new.invalid/v1\nother\n").exit_code
    assert chosen() == ("old", "https://old.invalid/v1", "anthropic", OLD_KEY)


def test_a_variable_that_overrides_the_choice_is_pointed_out(install, setup):
    install.env["ATHLETE_PROVIDER__MODEL"] = "ollama/old"
    done = setup("ollama\nnew\n")
    assert "ATHLETE_PROVIDER__MODEL in the environment overrides" in done.stderr
