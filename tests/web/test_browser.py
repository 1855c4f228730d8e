import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from athlete.mcp.presets import PLAYWRIGHT
from tests.fakes.model import text_of, use

FORM = """<!doctype html><meta charset=utf-8><title>报名</title>
<form method=post action=/join>
<label>姓名 <input name=name></label>
<label>City <select name=city><option>Oslo<option>杭州</select></label>
<label><input type=checkbox name=vegan> Vegan</label>
<input type=hidden name=agent><button>Join</button></form>
<script>document.forms[0].agent.value = navigator.userAgent</script>"""


@pytest.fixture
def offline_npm():
    """The variables with which npx runs the preset from this machine's cache."""
    if not (shutil.which("chromium") and shutil.which("npx")):
        pytest.skip("it needs chromium and npx")
    told = subprocess.check_output(["npm", "config", "get", "cache", "registry"], text=True)
    name, _, version = PLAYWRIGHT.rpartition("@")
    cached = Path(re.search("cache=(.*)", told)[1]).glob(f"_npx/*/node_modules/{name}/package.json")
    if version not in (json.loads(it.read_text())["version"] for it in cached):
        pytest.skip(f"run `npx -y {PLAYWRIGHT} -V` once")
    return f"offline=true\n{told}"


async def test_the_agent_fills_in_a_form_in_real_chromium(offline_npm, inside, cli, model, site):
    install = inside.install
    (install.user_home / ".npmrc").write_text(offline_npm)
    # The site is the browser's proxy too, so whatever else Chromium calls up ends there.
    install.env |= {"all_proxy": site.url, "no_proxy": "127.0.0.1"}
    assert (await cli("mcp", "add", "browser")).code == 0
    url = site.serve("/", FORM, "text/html")
    site.serve("/join", "<h1>Ticket 4711</h1>", "text/html")

    def ref(body, label):
        page = "\n".join(map(text_of, body["messages"]))
        return re.findall(rf'"{label}".*?\[ref=(\w+)\]', page)[-1]

    def fill(body):
        values = (
            ("姓名", "textbox", "小测"),
            ("City", "combobox", "杭州"),
            ("Vegan", "checkbox", "true"),
        )
        fields = [{"name": n, "type": t, "value": v, "target": ref(body, n)} for n, t, v in values]
        return use("mcp_browser_browser_fill_form", fields=fields)

    model.will(
        use("load_skill", name="browser-automation"),
        use("load_skill", name="mcp:browser"),
        use("mcp_browser_browser_navigate", url=url),
        use("mcp_browser_browser_snapshot"),
        fill,
        lambda body: use("mcp_browser_browser_click", target=ref(body, "Join")),
        use("mcp_browser_browser_snapshot"),
        lambda body: text_of(body["messages"][-1]),
    )
    heard = await inside.ask(f"Sign me up at {url}")
    for tool in ("navigate", "snapshot", "fill_form", "click"):
        assert f"allow `mcp_browser_browser_{tool}`" in heard
        assert "/join" not in site.paths
        await inside.ask("/approve session")
        heard = await inside.hears()
    assert "Ticket 4711" in heard
    sent = dict(parse_qsl(site.requests[site.paths.index("/join")][1].decode()))
    assert "Chrome/" in sent.pop("agent")
    assert sent == {"name": "小测", "city": "杭州", "vegan": "on"}
    offered = json.dumps(model.requests[-1]["tools"])
    named = re.findall(r"`(browser_\w+)`", model.heard("tool")[0])
    assert named and all(f'"mcp_browser_{it}"' in offered for it in named)


async def test_the_preset_names_what_the_machine_lacks_and_adds_nothing(install, cli, tmp_path):
    install.env["PATH"] = str(tmp_path)
    run = await cli("mcp", "add", "browser")
    assert run.code == 2 and "Node.js" in run.err
    assert not (install.home / "mcp.json").exists()
