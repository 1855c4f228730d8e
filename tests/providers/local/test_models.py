import asyncio
import errno

import pytest

from athlete.config import Home, load
from athlete.providers import ModelError
from athlete.providers.local import LocalServer, models
from tests.fakes.server import until
from tests.providers.local.hub import REPO, weights

USUAL = "Tiny-Q4_K_M.gguf"
PARTS = ["Q6_K/Tiny-Q6_K-00001-of-00002.gguf", "Q6_K/Tiny-Q6_K-00002-of-00002.gguf"]
MANY = [USUAL, "Tiny-BF16.gguf", "Tiny-F16.gguf", "mmproj-F16.gguf", "Tiny v2.Q8_0.gguf", *PARTS]


class Fetcher:
    def __init__(self, machine):
        self.home = Home(machine.install.home)
        self.folder = self.home.local / "models" / REPO
        self.shown = []

    async def __call__(self, name=REPO):
        return await models.obtain(self.home, name, lambda status: self.shown.append(status.line))

    @property
    def present(self):
        return sorted(it.name for it in self.folder.rglob("*") if it.is_file())


@pytest.fixture
def fetch(machine, monkeypatch):
    monkeypatch.setattr("os.environ", machine.install.env)
    monkeypatch.setattr("athlete.providers.local.hub._PAUSES", (0, 0))
    return Fetcher(machine)


@pytest.mark.parametrize(
    ("choice", "name"),
    [
        ("", USUAL),
        (":f16", "Tiny-F16.gguf"),
        (":Q8_0", "Tiny v2.Q8_0.gguf"),
        (":Tiny-BF16.gguf", "Tiny-BF16.gguf"),
    ],
)
async def test_the_named_file_is_downloaded_once_and_then_needs_no_hub(fetch, hub, choice, name):
    hub.names = MANY
    assert (await fetch(REPO + choice)).read_bytes() == weights(name)
    assert fetch.present == [name]
    assert fetch.shown[0].startswith(f"Downloading {name}: ")
    hub.names = []
    assert (await fetch(REPO + choice)).name == name


async def test_plain_local_is_the_default_model(fetch):
    with pytest.raises(ModelError, match=f"does not have {models.DEFAULT.partition(':')[0]},"):
        await fetch("")


async def test_a_split_model_is_not_there_until_every_part_is(fetch, hub):
    hub.names, hub.faults = MANY, [None, 503, 503, 503]
    with pytest.raises(ModelError, match=r"answered 503.*HF_ENDPOINT"):
        await fetch(f"{REPO}:Q6_K")
    assert await fetch(f"{REPO}:Q6_K") == fetch.folder / PARTS[0]
    assert all((fetch.folder / part).read_bytes() == weights(part) for part in PARTS)
    assert hub.fetched.count((PARTS[1], 0)) == 1


async def test_a_download_goes_on_through_any_number_of_breaks_while_it_gains(fetch, hub):
    hub.faults = ["cut"] * 5
    assert (await fetch()).read_bytes() == weights(USUAL)
    assert [start for _, start in hub.fetched] == [0, 1000, 2000, 3000, 4000, 5000]


async def test_a_mirror_that_cannot_resume_starts_over_but_not_for_ever(fetch, hub):
    hub.resumes, hub.faults = False, ["cut"] * 3
    with pytest.raises(ModelError, match="ended early"):
        await fetch()
    assert (await fetch()).read_bytes() == weights(USUAL)


async def test_a_stopped_download_is_no_model_and_whoever_waited_finishes_it(fetch, hub):
    hub.faults = ["stall"]
    first = asyncio.create_task(fetch())
    await until(lambda: fetch.shown)
    second = asyncio.create_task(fetch())
    await until(lambda: "Waiting" in fetch.shown[-1])
    assert fetch.present == [f"{USUAL}.part"]
    first.cancel()
    assert (await second).read_bytes() == weights(USUAL)
    assert hub.fetched[0][1] == 0 < hub.fetched[1][1]


async def test_a_file_with_the_wrong_hash_is_thrown_away(fetch, hub):
    hub.faults = ["corrupt"]
    with pytest.raises(ModelError, match="does not match the hash"):
        await fetch()
    assert not fetch.present


async def test_a_model_too_large_for_the_disk_is_not_begun(fetch, hub):
    hub.claimed_size = 10**17
    with pytest.raises(ModelError, match="Make room"):
        await fetch()
    assert not hub.fetched


async def test_a_disk_that_fills_meanwhile_is_explained(fetch, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(ModelError, match=r"cannot use .*local: No space left"):
        await LocalServer(fetch.home, load(fetch.home)).url(REPO, lambda status: None)
    assert fetch.present == [f"{USUAL}.part"]


@pytest.mark.parametrize(
    ("name", "names", "complaint"),
    [
        ("maker/Unknown", MANY, "does not have maker/Unknown"),
        (f"{REPO}:Q2_K", MANY, "has no Q2_K.*Tiny-F16.gguf"),
        (REPO, ["a-Q4_K_M.gguf", "b-Q4_K_M.gguf"], "more than one Q4_K_M"),
        (REPO, ["model.safetensors"], "no GGUF model"),
        (REPO, ["../outside-Q4_K_M.gguf"], "no GGUF model"),
        ("../..", MANY, "names no model"),
        ("qwen", MANY, "names no model"),
        ("models/absent.gguf", MANY, "There is no file"),
    ],
)
async def test_a_wrong_name_is_explained(fetch, hub, name, names, complaint):
    hub.names = names
    with pytest.raises(ModelError, match=complaint):
        await fetch(name)


async def test_a_web_page_saved_as_a_model_is_refused(fetch, machine):
    machine.gguf.write_text("<!doctype html>")
    with pytest.raises(ModelError, match="not a GGUF model"):
        await fetch(str(machine.gguf))


async def test_the_proxy_and_the_variables_in_the_homes_env_file_apply(fetch, machine, hub):
    del machine.install.env["HF_ENDPOINT"]
    fetch.home.secrets.write_text("HF_ENDPOINT=http://mirror.invalid/\nHF_TOKEN=hf_0123456789ab\n")
    machine.install.env["http_proxy"] = hub.url  # it takes a proxy's form of request too
    assert (await fetch()).read_bytes() == weights(USUAL)
    assert hub.authorizations == {"Bearer hf_0123456789ab"}
