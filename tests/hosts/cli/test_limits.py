"""Just past the limits of the command line, its settings and its archives."""

import json

import pytest

from athlete.boundary.backup import packing


async def test_piped_input_past_either_limit_is_refused_with_what_to_do(install, model):
    for size, advice in ((4_000_001, "over 4 MB"), (1_000_001, "Attach it as a file")):
        ran = await install.run("run", "sum up", stdin="a" * size)
        assert ran.code == 2 and advice in ran.err
    assert not model.requests


async def test_a_name_and_a_search_are_refused_one_character_past_their_limits(inside, cli):
    await inside.ask("/new one")
    assert "up to 60" in (await cli("sessions", "name", "one", "n" * 61)).err
    assert "up to 60" in (await cli("sessions", "fork", "one", "--name", "n" * 61)).err
    assert (await cli("sessions", "name", "one", "n" * 60)).code == 0
    assert "1 to 200" in (await cli("sessions", "search", "n" * 201)).err
    assert (await cli("sessions", "search", "n" * 200)).code == 0


@pytest.mark.parametrize("name", ["config.json", ".env"])
async def test_a_settings_file_past_a_megabyte_is_refused(install, cli, name):
    (install.home / name).write_text(" " * 1_000_001)
    done = await cli("config")
    assert done.code == 2 and f"{name} is over 1 MB" in done.err


async def test_skills_past_200_megabytes_cannot_be_trusted(install, cli):
    (folder := install.workspace / ".agents/skills/big").mkdir(parents=True)
    with (folder / "data").open("wb") as file:
        file.truncate(200_000_001)
    done = await cli("trust", "--yes")
    assert done.code == 2 and "Move the bulk elsewhere" in done.err


@pytest.mark.parametrize(
    ("part", "most"), [("journal", 200_000), ("files", 10_000)], ids=["entries", "files"]
)
async def test_a_snapshot_of_too_many_parts_is_refused_as_such(install, cli, part, most):
    many = dict.fromkeys(map(str, range(most + 1)), "")
    snapshot = {"format": "athlete-session", "version": 1, part: many}
    (install.workspace / "s.json").write_text(json.dumps(snapshot))
    done = await cli("sessions", "import", "s.json")
    assert done.code == 2 and "holds up to 200,000 entries and 10,000 files" in done.err


async def test_no_backup_is_made_that_would_be_too_large_to_restore(install, cli, monkeypatch):
    (deep := install.home.joinpath("skills", *"d" * 200)).mkdir(parents=True)
    assert "nested too deeply" in (await cli("backup")).err
    deep.rmdir()
    monkeypatch.setattr(packing, "_MOST_ENTRIES", 201)  # those folders, and the ledger
    archive = (await cli("backup")).out.strip()
    assert (await cli("backup", "restore", archive, "--yes")).code == 0
    monkeypatch.setattr(packing, "_MOST_ENTRIES", 200)
    for refused in (
        await cli("backup", "-o", "new"),
        await cli("backup", "restore", archive, "-y"),
    ):
        assert refused.code == 2 and "up to 200 files" in refused.err


@pytest.mark.parametrize(
    "line",
    ["--plain status", "skills --json list", "sessions -n 50 search a", "backup -o a restore"],
)
async def test_an_option_before_its_command_is_refused_and_not_ignored(cli, line):
    done = await cli(*line.split())
    assert done.code == 2 and "Put options after the command" in done.err
