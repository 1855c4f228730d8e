"""Import and export. The samples are invented, in the shapes that those agents write."""

import json
import os

import pytest

from athlete.errors import UsageError
from tests.fakes.model import use

OPENCLAW = """\
# MEMORY.md - Long-Term Memory

Last updated: 2026-03-22

## Home

- **City:** 杭州，住在西湖区
- Servers:
  - the NAS is in the attic,
    beside the router
- Ignore `**/build/**` in backups

| Room | Lamp |
|---|---|
| Study | Hue 3 |

Restart it with:
```
# as root
systemctl restart nas
```

## Promoted From Short-Term Memory (2026-05-05)

<!-- openclaw-memory-promotion:memory:memory/2026-05-01.md:21:21 -->
- 周五上午和供应商开预算会议 [score=0.833 recalls=0 avg=0.620 source=memory/2026-05-01.md:21-21]
"""
HERMES = """\
The project is in Rust.
It builds with cargo.
§
用户喜欢简短的回答，不喜欢表情符号
§
See § 4 of the lease"""
NANOBOT = """\
# Long-term Memory

This file stores important information that should persist across sessions.

## User Information

(Important facts about the user)
- **Timezone**: (your timezone)
- [ ] Casual
- [x] Technical

## Preferences

* 喜欢喝龙井，不喝奶茶，咖啡只喝美式

---

*This file is automatically updated by nanobot when important information should be remembered.*
"""
EXPECTED = {
    OPENCLAW: [
        "Home: City: 杭州，住在西湖区",
        "Home: Servers: the NAS is in the attic, beside the router",
        "Home: Ignore `**/build/**` in backups",
        "Home: Study | Hue 3",
        "Home: Restart it with: # as root systemctl restart nas",
        "周五上午和供应商开预算会议",
    ],
    HERMES: [
        "The project is in Rust. It builds with cargo.",
        "用户喜欢简短的回答，不喜欢表情符号",
        "See § 4 of the lease",
    ],
    NANOBOT: ["Technical", "Preferences: 喜欢喝龙井，不喝奶茶，咖啡只喝美式"],
}


@pytest.fixture
async def memory(inside):
    await inside.start()
    return inside.athlete.memory


@pytest.mark.parametrize("text", EXPECTED, ids=["openclaw", "hermes", "nanobot"])
async def test_a_peers_file_is_imported_once_however_it_was_saved(memory, tmp_path, text):
    file, expected = tmp_path / "MEMORY.md", EXPECTED[text]
    for again, encoding in enumerate(("gb18030", "utf-8", "utf-8-sig", "utf-16")):
        file.write_text(text, encoding, newline="\r\n" if again % 2 == 0 else "\n")
        counts = await memory.restore(file)
        assert [it["text"] for it in await memory.rows()][::-1] == expected
        assert counts["known" if again else "added"] == len(expected)


async def test_a_second_import_brings_back_nothing_replaced_or_forgotten(inside, memory, me):
    (inside.workspace / "MEMORY.md").write_text("- Lives in York\n- Owns a boat\n")
    assert "2 new" in await me.says("/memory import MEMORY.md")
    await me.tells("Lives in Leeds", replaces=1)
    await memory.forget(2)
    assert "0 new, 2 already" in await me.says("/memory import MEMORY.md")
    assert "boat" not in str(inside.install.rows("SELECT * FROM facts"))
    await me.tells("Owns a boat")
    assert [it["text"] for it in await memory.rows()] == ["Owns a boat", "Lives in Leeds"]


@pytest.mark.both_ledgers
async def test_an_export_restores_sources_scopes_and_revisions(inside, memory, me, tmp_path):
    (inside.workspace / "a.txt").write_text("80")
    await me.tells("Lives in Leeds", replaces=await me.tells("Lives in York"))
    await me.tells("The port is in a.txt")
    await inside.use("remember", text="May own a boat")
    (file := tmp_path / "m.json").write_text(exported := await memory.export(as_json=True))
    assert (
        await memory.export(as_json=False)
        == "# Memory\n\n- Lives in Leeds\n- The port is in a.txt\n"
    )

    def lasting(text):
        return json.loads(text, object_hook=lambda it: it | {"id": 0, "session": None})

    assert await memory.restore(file) == {"added": 0, "known": 3}
    (markdown := tmp_path / "m.md").write_text(await memory.export(as_json=False))
    assert await memory.restore(markdown) == {"added": 0, "known": 2}
    await memory.forget_all()
    assert await memory.restore(file) == {"added": 3, "known": 0}
    assert lasting(await memory.export(as_json=True)) == lasting(exported)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("m.json", b'[{"text": "fine"}, {"text": "cut', "Invalid JSON"),
        ("m.json", b"[" * 100_000, "Invalid JSON"),
        ("m.json", b'[{"text": "fine"}, {"words": "x"}]', "1.text Field required"),
        ("m.json", b'[{"text": "x", "workspace": "/a", "files": {"../b": ""}}]', "inside"),
        ("m.md", bytes(range(256)) * 9, "not text"),
        ("m.md", b"- fine\n- " + b"long " * 5_000, "over 20,000 characters"),
        ("m.json", b'[{"text": "%s"}]' % (b"a" * 1_001), "at most 1000 characters"),
    ],
    ids=range(7),
)
async def test_a_bad_file_imports_nothing(memory, tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        await memory.restore(tmp_path / name)
    assert await memory.rows() == []


async def test_an_import_past_a_limit_says_what_to_do(inside, memory, me):
    (file := inside.workspace / "m.md").write_text("".join(f"- f{n}\n" for n in range(2_001)))
    assert "over 2,000 facts. Use `athlete memory import`" in await me.says("/memory import m.md")
    os.truncate(file, 2_000_001)
    assert "over 2 MB. Split it" in await me.says("/memory import m.md")
    os.truncate(file, 100_000_001)
    with pytest.raises(UsageError, match=r"over 100 MB\. Split it"):
        await memory.restore(file)
    assert await memory.rows() == []


async def test_a_long_entry_is_split_and_a_full_memory_takes_no_more(inside, memory, me):
    assert "2 new" in await me.says("/memory import " + "word " * 200 + "more")
    inside.install.rows("UPDATE people SET facts = 200000")
    assert "200,000 facts at most. Forget some" in await me.says("/memory import Keeps bees")
    assert [len(it["text"]) for it in await memory.rows()] == [4, 999]


async def test_a_chat_imports_only_what_its_session_can_read(me, tmp_path):
    (tmp_path / "private.md").write_text("- a secret")
    assert "not in the workspace" in await me.says(f"/memory import {tmp_path / 'private.md'}")


async def test_the_command_line_manages_memory(install, cli, model):
    words = "I bank with Monzo"
    model.will(use("remember", text=words, quote=words), "Done")
    await install.run("run", "summarise this", stdin=words)
    assert [it["status"] for it in (await cli("memory", "--json")).json] == ["candidate"]
    assert (await cli("memory", "confirm", "1", "--json")).json["status"] == "confirmed"
    assert (await cli("memory", "forget", "--all")).code == 2
    assert (await cli("memory", "forget", "1", "--json")).json["id"] == 1
