import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from athlete.boundary.skills import Consent, Installer, listing, make_key, publish
from athlete.config import Home, Settings
from athlete.errors import AthleteError
from athlete.skills import signing
from tests.fakes.server import Server
from tests.skills.folders import skill


class Shop(Server):
    """A publisher, their web server, and someone who installs from it."""

    def __init__(self, root):
        super().__init__()
        self.root, self.site, self.home = root, root / "site", Home(root / "state")
        self.site.mkdir()
        self.app.router.add_static("/", self.site)
        self.keys = [make_key(root / "key.pem")]
        self.installed = self.home.skills / "tidy"

    async def release(self, version, body=""):
        folder = skill(self.root / "source", "tidy", body=body or version, version=version)
        await publish(folder, self.site, self.root / "key.pem", None)

    def alter(self, change, sign=False):
        change(document := json.loads((self.site / "index.json").read_text()))
        if sign:
            document = signing.signed(document, signing.read_key(self.root / "key.pem"))
        (self.site / "index.json").write_text(json.dumps(document))

    @property
    def installer(self):
        return Installer(self.home, Settings(skills={"trusted_keys": self.keys}), self.url)

    async def install(self, source, revision=None, wanted=None, **consent):
        return await self.installer.install(str(source), revision, wanted, Consent(**consent))

    async def update(self, revision=None, **consent):
        return await self.installer.update("tidy", revision, Consent(**consent))

    @property
    def body(self):
        return (self.installed / "SKILL.md").read_text().splitlines()[-1]


@pytest.fixture
async def shop(tmp_path):
    async with Shop(tmp_path) as opened:
        yield opened


def refused(reason):
    return pytest.raises(AthleteError, match=reason)


def git(folder, *arguments, date="2024-01-01T00:00:00Z"):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    env = {"PATH": os.environ["PATH"], "GIT_COMMITTER_DATE": date}
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.check_output(command, env=env, text=True).strip()


def commit(folder, date="2024-01-01T00:00:00Z"):
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "A change", date=date)
    return git(folder, "rev-parse", "HEAD")


async def test_what_sign_publishes_install_accepts(install, cli, shop, tmp_path):
    folder = skill(tmp_path / "mine", "tidy", "Tidies notes.", version="1.0.0")
    (folder / "run.sh").touch(0o755)
    (folder / ".env").write_text("TOKEN=private")
    key = tmp_path / "new.pem"
    install.env["ATHLETE_SKILLS__TRUSTED_KEYS"] = (await cli("skills", "keygen", key)).out
    install.env["ATHLETE_SKILLS__INDEXES"] = shop.url
    await cli("skills", "sign", folder.parent, "--key", key, "--out", shop.site)
    assert "signed by ed25519:" in (await cli("skills", "install", "tidy@>=1,<2")).out
    row = next(it for it in (await cli("skills", "--json")).json if it["name"] == "tidy")
    assert (row["scope"], row["version"], row["origin"]["kind"]) == ("user", "1.0.0", "index")
    assert os.access(shop.installed / "run.sh", os.X_OK) and key.stat().st_mode & 0o777 == 0o600
    assert not any("private" in file.read_text() for file in (shop.site / "files").iterdir())


async def test_updates_stay_in_the_range_and_search_shows_the_newest(shop):
    for version in ("1.9.0", "2.0.0", "2.1.0rc1"):
        await shop.release(version)
    await shop.install("tidy>=1,<2")
    assert shop.body == "1.9.0" and await shop.update() is None
    await shop.release("1.10.0")
    assert (await shop.update()).version == shop.body == "1.10.0"
    await shop.install("tidy")
    assert shop.body == "2.0.0"
    assert [it["name"] for it in await shop.installer.search("a THING", None, None)] == ["tidy"]
    assert await shop.installer.search("other", None, None) == []
    with refused("No version of tidy fits 3"):
        await shop.install("tidy@3")


@pytest.mark.parametrize(
    "change",
    [
        lambda index: index.pop("signature"),
        lambda index: index.update(signature=7),
        lambda index: index["skills"][0].update(version="9"),
    ],
)
async def test_with_a_key_set_a_bad_or_missing_signature_is_refused(shop, change):
    await shop.release("1.0")
    shop.alter(change)
    with refused("its signature is"):
        await shop.install("tidy", overwrite=True, unsigned=True)
    with refused("not as this key signed it"):
        await shop.release("1.1")
    shop.keys = []
    assert (await shop.install("tidy"))[1].key is None


async def test_another_publishers_key_and_unsigned_sources_are_refused(shop, tmp_path):
    await shop.release("1.0")
    commit(tmp_path / "source")
    shop.keys = [make_key(tmp_path / "other.pem")]
    with refused("by another key"):
        await shop.install("tidy")
    for revision in (None, "main"):
        with refused("--allow-unsigned"):
            await shop.install(tmp_path / "source", revision)
    await shop.install(tmp_path / "source", unsigned=True)
    assert shop.body == "1.0"


@pytest.mark.parametrize(
    ("served", "reason"), [("x", "SHA-256"), ("x" * 9999, "at most")], ids="ab"
)
async def test_a_file_that_is_not_as_listed_leaves_the_old_version(shop, served, reason):
    await shop.release("1.0")
    await shop.install("tidy")
    await shop.release("1.1")
    for file in (shop.site / "files").iterdir():
        file.write_text(served)
    with refused(reason):
        await shop.update()
    assert shop.body == "1.0"


@pytest.mark.parametrize(
    "path", ["../out", "{root}/out", "a/../../out", "a\\b", ".git/config", "skill.md", "SKILL.md/x"]
)
async def test_even_a_signed_index_cannot_write_outside_or_twice(shop, path):
    def add(index):
        files = index["skills"][0]["files"]
        files[path.format(root=shop.root)] = files["SKILL.md"]

    await shop.release("1.0")
    shop.alter(add, sign=True)
    with refused("is refused"):
        await shop.install("tidy")
    assert not shop.installed.exists() and not list(shop.root.rglob("out"))


@pytest.mark.parametrize(
    ("paths", "size", "reason"),
    [
        (["big"], 50_000_000, "50 MB. Move"),
        (list(map(str, range(2000))), 0, "2,000 files"),
        (["a/" * 16 + "b"], 0, "16 levels deep. Move"),
    ],
)
async def test_a_skill_just_over_a_limit_is_not_fetched(shop, paths, size, reason):
    await shop.release("1.0")
    absent = {it: {"sha256": "0" * 64, "size": size} for it in paths}
    shop.alter(lambda it: it["skills"][0]["files"].update(absent), sign=True)
    with refused(reason):
        await shop.install("tidy")


async def test_an_index_just_over_the_limit_is_refused(shop):
    (shop.site / "index.json").write_bytes(b" " * 20_000_001)
    with refused("20 MB at most. Tell"):
        await shop.install("tidy")


async def test_a_repository_over_the_limit_says_so(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("athlete.skills.git._LARGEST_FETCH", 10_000)
    (skill(tmp_path, "tidy") / "noise").write_bytes(os.urandom(20_000))
    commit(tmp_path / "tidy")
    with refused("MB. Clone it"):
        await shop.install(tmp_path / "tidy", "main")


async def test_a_fetch_that_takes_too_long_says_so(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("athlete.skills.git._SECONDS", 0)
    commit(skill(tmp_path, "tidy"))
    with refused("did not finish in 0 seconds. Try again"):
        await shop.install(tmp_path / "tidy", "main")


async def test_litter_that_was_committed_is_not_taken_for_a_local_edit(shop, tmp_path):
    ((folder := skill(tmp_path, "tidy")) / "__pycache__").mkdir()
    for name in (".DS_Store", "__pycache__/a.pyc"):
        (folder / name).touch()
    commit(folder)
    await shop.install(folder, "main", unsigned=True)
    shop.installer.remove("tidy", Consent())
    assert not shop.installed.exists()


async def test_nothing_is_rolled_back_or_republished_silently(shop):
    await shop.release("1.0")
    old = (shop.site / "index.json").read_text()
    await shop.release("1.1")
    with refused("Raise its version"):
        await shop.release("1.1", "Other words")
    await shop.install("tidy")
    (shop.site / "index.json").write_text(old)
    with refused("1.0 is older than the installed 1.1"):
        await shop.update(overwrite=True)
    await shop.update(downgrade=True)
    assert shop.body == "1.0"
    shop.keys = []
    with refused("now no key is set"):
        await shop.update()


async def test_a_persons_own_work_is_not_lost_unasked(shop):
    await shop.release("1.0")
    skill(shop.home.skills, "tidy", body="Mine")
    with refused("by hand"):
        await shop.install("tidy")
    await shop.install("tidy", overwrite=True)
    (shop.installed / "notes.md").write_text("Mine")
    await shop.release("1.1")
    with refused(r"local edits: notes\.md"):
        await shop.update()
    with refused("local edits"):
        shop.installer.remove("tidy", Consent())
    with refused("no skill"):
        shop.installer.remove("..", Consent(overwrite=True))
    await shop.update(overwrite=True)
    assert shop.body == "1.1"
    shop.installer.remove("tidy", Consent())
    assert not list(shop.home.skills.iterdir())


async def test_git_stays_at_the_recorded_commit_until_it_is_moved(shop, tmp_path):
    shop.keys, repository = [], tmp_path / "repository"
    url = repository.as_uri()
    skill(repository / "skills", "other")
    (skill(repository / "skills", "tidy", body="First") / "README.md").symlink_to("SKILL.md")
    first = commit(repository)
    assert [it["where"] for it in await shop.installer.search("tidy", url, None)] == ["skills/tidy"]
    with refused("--rev"):
        await shop.install(url)
    with refused("--skill: skills/other, skills/tidy"):
        await shop.install(url, "main")
    assert (await shop.install(url, "main", "tidy"))[1].commit == first
    assert "First" in (shop.installed / "README.md").read_text()
    skill(repository / "skills", "tidy", body="Second")
    second = commit(repository, "2024-02-01T00:00:00Z")
    assert await shop.update() is None and shop.body == "First"
    assert (await shop.update("main")).commit == second and shop.body == "Second"
    with refused("commit is older"):
        await shop.update(first)


async def test_git_runs_no_hook_filter_or_option(shop, tmp_path, monkeypatch):
    shop.keys, ran = [], tmp_path / "ran"
    folder = skill(tmp_path, "tidy")
    (folder / ".gitattributes").write_text("* filter=mine")
    commit(folder)
    (hooks := tmp_path / "hooks").mkdir()
    for hook in (hooks / "post-checkout", hooks / "reference-transaction"):
        hook.write_text(f"#!/bin/sh\ntouch {ran}")
        hook.chmod(0o755)
    settings = f'[core]\nhooksPath={hooks}\n[filter "mine"]\nsmudge=touch {ran}'
    (tmp_path / "gitconfig").write_text(settings)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    await shop.install(folder.as_uri(), "main")
    option = f"--upload-pack=touch {ran}"
    for source, revision in ((folder, option), (option, "main"), (f"ext::touch {ran}", "main")):
        with refused("not a commit|Cannot fetch"):
            await shop.install(source, revision)
    assert not ran.exists()


@pytest.mark.parametrize("revision", [None, "main"])
async def test_a_link_to_outside_is_not_copied_in(shop, tmp_path, revision):
    folder = skill(tmp_path, "tidy")
    (folder / "notes.md").symlink_to("../key.pem")
    commit(folder)
    with refused(r"notes\.md"):
        await shop.install(folder, revision, unsigned=True)


KILLED_AT_EACH_STEP = """
import asyncio, os, sys
from athlete.config import Home, Settings
from athlete.skills.installer import Consent, Installer

def count(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir") and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)

for line in sys.stdin:
    left = int(line)
    if not (child := os.fork()):
        sys.addaudithook(count)
        asyncio.run(Installer(Home.locate(), Settings()).update("tidy", None, Consent()))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


async def test_a_kill_at_any_step_of_an_update_leaves_one_whole_version(shop, tmp_path):
    def write(version):
        (skill(tmp_path, "tidy", body=version, version=version) / "notes.md").write_text(version)

    shop.keys, seen = [], set()
    env = {**os.environ, "ATHLETE_HOME": str(shop.home.root)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILLED_AT_EACH_STEP], env=env, **pipes) as updater:
        for step in range(100):
            shutil.rmtree(shop.home.skills, ignore_errors=True)
            write("1")
            await shop.install(tmp_path / "tidy")
            write("2")
            print(step, file=updater.stdin, flush=True)
            if (code := int(updater.stdout.readline())) == 0:
                break
            assert code == -signal.SIGKILL
            [row] = [it for it in listing(shop.home, tmp_path, Settings()) if it["scope"] == "user"]
            assert row["status"] == "ready"
            assert (shop.root / row["path"] / "notes.md").read_text() == row["version"]
            seen.add(row["version"])
            await shop.update()
            assert shop.body == "2" and os.listdir(shop.home.skills) == ["tidy"]  # noqa: PTH208
    assert seen == {"1", "2"} and code == 0
