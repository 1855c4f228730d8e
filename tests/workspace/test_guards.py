"""Guarded paths, as the file tools and MCP arguments meet them."""

import sys
from pathlib import Path

import pytest

from athlete.config import Home, Settings
from athlete.files import remove
from athlete.redaction import PLACEHOLDER
from athlete.tools import Context, Governance, Outcome, Params, Tool, policy
from athlete.workspace.paths import Workspace
from athlete.workspace.sandbox import Sandbox
from tests.fakes.model import KEY, use
from tests.folders import write


async def is_asked(inside, tool, **arguments):
    inside.model.will(use(tool, **arguments), "Done")
    if asked := (await inside.ask("go")).startswith("Request"):
        await inside.ask("/deny")
        await inside.hears()
    return asked


async def test_secrets_need_approval_to_read_by_any_route(inside):
    secret = dict.fromkeys((".env", "app/.ENV.local", "id_rsa", "vault/note"), "hunter2")
    rules = {".athlete/permissions.json": '{"protected": ["vault/", "!.env"]}'}
    write(inside.workspace, secret | rules | {".env.example": "hunter2", "ca.pem": "public"})
    (inside.workspace / "link").symlink_to(".env")
    for path in (*secret, "link"):
        assert await is_asked(inside, "read_file", path=path), path
    assert await is_asked(inside, "send_file", path="link")
    assert await is_asked(inside, "search_files", pattern="h", path="vault")
    assert not await is_asked(inside, "read_file", path="ca.pem")
    found = (await inside.use("search_files", pattern="hunter")).splitlines()
    assert [it for it in found if "was not searched" not in it] == [".env.example:1: hunter2"]


async def test_configuration_needs_approval_to_change_even_before_it_exists(inside):
    write(inside.workspace, {".athlete/permissions.json": '{"read_only": ["*.lock"]}'})
    for path in (".athlete/a", ".git/config", "a/.GIT", ".mcp.json", ".agents/a", "a/uv.lock"):
        assert await is_asked(inside, "write_file", path=path, content=""), path
    assert not await is_asked(inside, "write_file", path=".gitignore", content="")
    assert not await is_asked(inside, "read_file", path=".athlete/permissions.json")


async def test_a_declaration_that_cannot_be_read_stops_the_tools(inside):
    write(inside.workspace, {".athlete/permissions.json": '{"protect": ["a"]}', "a": "private"})
    assert "corrects .athlete/permissions.json" in await inside.use("read_file", path="a")


async def test_an_approved_env_file_cannot_be_saved_with_its_masks(inside, model):
    write(inside.workspace, {".env": f"KEY={KEY}\n"})
    model.will(
        use("read_file", path=".env"),
        lambda _: use("write_file", path=".env", content=model.heard("tool")[-1] + "DEBUG=1\n"),
        use("edit_file", path=".env", old="KEY=", new="DEBUG=1\nKEY="),
        "Done",
    )
    await inside.say("add DEBUG=1")
    while await inside.hears() != "Done":
        await inside.ask("/approve")
    assert model.heard("tool")[0] == f"KEY={PLACEHOLDER}\n"
    assert "would destroy" in model.heard("tool")[1]
    assert (inside.workspace / ".env").read_text() == f"DEBUG=1\nKEY={KEY}\n"


@pytest.mark.parametrize("swapped", ["a", "a/note"])
async def test_a_link_put_in_the_way_after_the_check_is_not_followed(inside, monkeypatch, swapped):
    """As a job in the background could, between a tool's check of a path and its use of it."""
    outside, resolve = inside.install.user_home, Workspace.resolve
    write(outside, {"a/note": "private"})

    def resolve_then_swap(*arguments, **options):
        remove(inside.workspace / "a")
        write(inside.workspace, {"a/note": "harmless"})
        real = resolve(*arguments, **options)
        remove(inside.workspace / swapped)
        (inside.workspace / swapped).symlink_to(outside / swapped)
        return real

    monkeypatch.setattr(Workspace, "resolve", resolve_then_swap)
    for tool, more in {
        "read_file": {},
        "send_file": {},
        "search_files": {"pattern": "."},
        "edit_file": {"old": "private", "new": "changed"},
    }.items():
        result = await inside.use(tool, path="a/note", **more)
        assert result.startswith("Error") or "was not searched" in result, tool
    await inside.use("write_file", path="a/note", content="changed")
    assert (outside / "a/note").read_text() == "private"


class Named(Params):
    text: str

    def paths(self):
        return [self.text]


async def unused(params: Named, context: Context) -> Outcome:
    raise AssertionError


@pytest.mark.parametrize(
    ("effect", "text", "verdict"),
    [
        ("read", "notes.txt", "allow"),
        ("read", "not \0 a path", "allow"),
        ("read", "long " * 2000, "allow"),
        ("read", "app/.env", "ask"),
        ("read", "../outside/id_rsa", "ask"),
        ("read", "..", "ask"),
        ("read", "../state/.env", "refuse"),
        ("read", "../state/sessions/s/output/log", "allow"),
        ("write", "../state/sessions/s/output/log", "refuse"),
        ("write", "notes.txt", "allow"),
        ("write", ".git/hooks/pre-commit", "ask"),
        ("write", "app", "ask"),
        ("write", "big.bin", "ask"),
    ],
    ids=lambda it: ascii(it[:30]),
)
def test_an_mcp_tools_arguments_are_held_to_the_same_rules(tmp_path, effect, text, verdict):
    write(tmp_path, {"work/app/.env": "", "outside/id_rsa": ""})
    root = tmp_path / "work"
    workspace = Workspace(root, Home(tmp_path / "state"), "s", read_only=(root / "big.bin",))
    tool = Tool("mcp_files_use", "", Named, Governance(effect, "low"), unused)
    sandbox = Sandbox(Settings(), {})
    ruling = policy.rule(tool, Named(text=text), "workspace-write", workspace, sandbox)
    assert ruling.verdict == verdict


def test_athletes_own_environment_is_read_only_in_any_workspace(tmp_path):
    venv = Path(sys.prefix).resolve()
    for root in (venv.parent, venv, venv / "bin", Path(policy.__file__).parent):
        target = root / "new" if root != venv.parent else venv / "bin/athlete"
        assert Workspace(root, Home(tmp_path), "s").needs_approval(target, writing=True), root
