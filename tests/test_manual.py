"""The manual's examples run, and its links lead somewhere."""

import asyncio
import re
import sys
from pathlib import Path

from athlete import builtin
from tests.fakes.server import until

ROOT = Path(__file__).parents[1]
TOOL, HOST = re.findall(
    r"```python\n(.*?)```", (ROOT / "spec/design/extending.md").read_text(), re.S
)


async def test_the_example_tool_needs_only_its_registration(inside, monkeypatch):
    exec(TOOL, example := {"__name__": "example"})
    monkeypatch.setattr(builtin, "TOOLS", [*builtin.TOOLS, example["count_words"]])
    (inside.workspace / "poem").write_text("one two\nthree")
    assert await inside.use("count_words", path="poem") == "3 words"


async def test_the_example_host_carries_a_conversation(install, model, tmp_path):
    for folder in ("in", "out"):
        (tmp_path / folder).mkdir()
    (tmp_path / "in" / "1.txt").write_text("hello")
    model.will("Hello to you")
    host = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOST, env=install.env, cwd=tmp_path
    )
    try:
        await until(lambda: [it.read_text() for it in tmp_path.glob("out/*")] == ["Hello to you"])
    finally:
        host.kill()
        await host.wait()
    assert model.heard()[0].endswith("folders]\nhello")


def test_every_link_in_the_manual_leads_to_a_file():
    pages = [ROOT / "README.md", *ROOT.glob("spec/**/*.md")]
    links = [
        (page, it) for page in pages for it in re.findall(r"\]\(([^):#]+)[)#]", page.read_text())
    ]
    assert links
    assert [(page.name, it) for page, it in links if not (page.parent / it).exists()] == []
