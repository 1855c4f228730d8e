import pytest

from athlete.workspace import project
from athlete.workspace.detecting import detect

NPM = '{"scripts": {"lint": "eslint .", "test": "echo no test specified && exit 1"}}'


@pytest.mark.parametrize(
    ("files", "verify", "setup"),
    [
        ({}, [], None),
        ({"package.json": "[broken", "Makefile": "test := 1\ninstall:\n"}, [], None),
        ({"Makefile": "check: a\r\nsetup:\r\n", "go.mod": ""}, ["make check"], "make setup"),
        ({"test_a.py": "", "uv.lock": ""}, [".venv/bin/python -m pytest"], "uv sync"),
        ({"test_a.py": "unittest.TestCase"}, ["python3 -m unittest discover"], None),
        ({"package.json": NPM, "package-lock.json": ""}, ["npm run lint"], "npm ci"),
        (
            {"Cargo.toml": "", "go.mod": ""},
            ["cargo test", "go vet ./...", "go test ./..."],
            "cargo fetch && go mod download",
        ),
    ],
)
def test_commands_are_told_from_the_projects_files(tmp_path, files, verify, setup):
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8-sig")
    assert detect(tmp_path) == project.Project(verify=verify, setup=setup)


async def test_init_writes_only_when_told_to_and_overwrites_nothing(install, cli):
    (install.workspace / "Makefile").write_text("test:\n\ttrue\n")
    (notes := install.workspace / "AGENTS.md").write_text("Mine")
    assert "make test" in (await cli("init")).out
    assert not (install.workspace / ".athlete").exists()
    assert (await cli("init", "--yes")).code == 0
    assert project.load(install.workspace).verify == ("make test",)
    assert notes.read_text() == "Mine"
