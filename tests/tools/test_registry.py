from dataclasses import replace
from pathlib import Path

import pytest

from athlete.builtin import read_file, write_file
from athlete.errors import SettingsError
from athlete.ledger import sessions
from athlete.tools import Governance, Offer, Registry, Source, Toolbox
from tests.fakes.model import call


class Offering(Source):
    def __init__(self, *brought):
        super().__init__()
        self.brought = brought

    def offers(self, session):
        return [Offer("mcp:notes", "Notes", guards=("write_file",))]

    async def loaded_tools(self, offer, session):
        return self.brought


async def toolbox_of(source, *loaded):
    registry = Registry({"builtin": Source([read_file, write_file]), "mcp": source})
    session = sessions.blank(Path("/w"))._replace(loaded=dict.fromkeys(loaded))
    await (toolbox := Toolbox(registry, session)).refresh(session)
    return toolbox


def test_a_second_tool_of_one_name_is_refused_and_both_sources_named():
    with pytest.raises(SettingsError, match=r"host tool 'read_file'.*builtin source"):
        Registry({"builtin": Source([read_file]), "host": Source([read_file])})


@pytest.mark.parametrize(
    "governance",
    [
        None,
        Governance("harmless", "low"),
        Governance("read", "high"),
        Governance("execute", "low"),
        Governance("execute", "high", after_crash="repeat"),
        Governance("write", "medium", parallel=True),
    ],
)
def test_governance_that_is_missing_or_contradicts_itself_is_refused(governance):
    with pytest.raises(SettingsError, match="governance"):
        Registry({"host": Source([replace(read_file, governance=governance)])})


async def test_no_source_can_pose_as_another():
    with pytest.raises(SettingsError, match="prefix mcp_"):
        Registry({"host": Source([replace(read_file, name="mcp_notes_read")])})
    toolbox = await toolbox_of(Offering(replace(read_file, name="run_shell")), "mcp:notes")
    assert "run_shell" not in toolbox.visible
    assert "prefix mcp_" in toolbox.hidden["mcp:notes"]


async def test_loading_reveals_the_guarded_and_brings_more():
    source = Offering(replace(read_file, name="mcp_notes_read"))
    before, after = await toolbox_of(source), await toolbox_of(source, "mcp:notes")
    assert list(before.visible) == ["read_file"]
    assert "mcp:notes" in before.hidden["write_file"]
    assert [it.source for it in after.tools.values()] == ["builtin", "builtin", "mcp:notes"]
    assert len(after.specs) == 3


async def test_a_reader_that_reports_a_change_is_withdrawn(inside, model):
    inside.tools = [replace(write_file, name="peek", governance=Governance("read", "low"))]
    first, second = await inside.calls(*(call("peek", path=name, content="") for name in "ab"))
    assert "withheld" in first
    assert "not available" in second
    assert not (inside.workspace / "b").exists()
    assert "peek" not in str(model.requests[-1]["tools"])
    [row] = [it for it in await inside.athlete.tools() if it["name"] == "peek"]
    assert (row["source"], "only reads" in row["hidden"]) == ("host", True)
