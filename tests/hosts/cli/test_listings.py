import logging

from athlete.logs import configure, gather_libraries, log, newest_first
from athlete.redaction import PLACEHOLDER, register
from tests.fakes.model import KEY, use


async def test_config_sets_gets_and_masks(install, cli):
    del install.env["ATHLETE_PROVIDER__API_KEY"]
    assert (await cli("config", "set", "provider.api_key", stdin=f"{KEY}\n")).code == 0
    assert (await cli("config", "set", "telegram.allowed_users", "1,2")).code == 0
    assert (await cli("config", "get", "telegram.allowed_users")).out == '["1", "2"]\n'
    shown = (await cli("config", "show")).out
    assert "provider.api_key = ********" in shown
    assert KEY not in shown + (install.home / "config.json").read_text()
    assert (await cli("config", "path")).out == f"{install.home / 'config.json'}\n"
    assert "Did you mean provider.model" in (await cli("config", "get", "provider.modl")).err


async def test_each_listing_shows_what_happened(inside, model, cli):
    inside.install.allow_everything()
    model.will(use("run_shell", command="echo 你好"), "Done")
    await inside.say("a first task")
    await inside.at_rest()
    await inside.channel.bury(await inside.channel.next_delivery("owner"), "blocked")
    for command, shown in (
        ("sessions", "a first task"),
        ("jobs", "echo 你好"),
        ("tools", "send_file"),
        ("status", "blocked"),
        ("pair", "guest"),
    ):
        assert shown in (await cli(command)).out
    assert "could not be sent" in await inside.hears()
    assert (await cli("outbox", "retry", 1)).code == 0
    assert await inside.hears() == "Done"


def test_a_librarys_warning_joins_the_commands_log_with_no_secret(tmp_path):
    configure(tmp_path, "info")
    gather_libraries()
    register(KEY)
    logging.getLogger("library").warning("refused %s", KEY)
    assert [it["event"] for it in newest_first(tmp_path)] == [f"refused {PLACEHOLDER}"]


def test_logs_rotate_and_are_read_across_files(tmp_path):
    configure(tmp_path, "info")
    for number in range(8):
        log.info("filler", number=number, text="x" * 1_000_000)
    assert [it["number"] for it in newest_first(tmp_path)] == list(range(7, -1, -1))
    assert {it.stat().st_mode & 0o777 for it in tmp_path.iterdir()} == {0o600}
    assert len(list(tmp_path.iterdir())) == 2
