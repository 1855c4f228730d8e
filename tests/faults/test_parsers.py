"""Whatever a parser is given, it returns something usable or refuses it in words."""

import copy
import io
import json
import tarfile
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from pydantic_core import from_json, to_json

from athlete.boundary.archive import snapshots
from athlete.boundary.backup import packing
from athlete.config import Home, Settings, editing
from athlete.documents import word_writing
from athlete.documents.excerpt import table_row
from athlete.errors import UsageError
from athlete.ledger import journal, said, terms
from athlete.mcp import entries, schemas
from athlete.memory import exchange
from athlete.memory.params import LONGEST_FACT
from athlete.messages import Call, Input, Reply, Result
from athlete.schedules import timing
from athlete.skills import manifest
from athlete.tools.prefixes import prefixes
from athlete.web import urls
from athlete.workspace import guards
from athlete_hosts.telegram.inbound import Reading
from athlete_hosts.web.markdown import tree
from athlete_hosts.weixin import inbound, wire
from athlete_hosts.weixin.account import Login

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
DEEP = json.loads("[" * 300 + "]" * 300)
ODD = [
    None,
    True,
    -1,
    10**400,
    float("inf"),
    "",
    "1",
    "\0",
    "\ud800",
    "/../a",
    [],
    [None],
    {},
    DEEP,
]


def soup(*pieces):
    pieces = st.sampled_from([*pieces, "a", " ", "\n", "中", "\0", "\uffff"])
    return st.lists(pieces, max_size=16).map("".join)


@st.composite
def spoilt(draw, document):
    """The document with one value replaced by an odd one."""

    def places(node):
        keys = node if isinstance(node, dict) else range(len(node) * isinstance(node, list))
        for key in keys:
            yield node, key
            yield from places(node[key]) if isinstance(node[key], dict | list) else ()

    found = list(places(document := copy.deepcopy(document)))
    node, key = found[draw(st.integers(0, len(found) - 1))]
    node[key] = ODD[draw(st.integers(0, len(ODD) - 1))]
    return document


MARKDOWN = soup("**", "`", "```", "- ", "> ", "# ", "[", "](x:y)", "](http://a)", "<b>", "|", "§")
SENDER = {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}, "from": {"id": 1}}
VOICE = {"file_id": "f", "file_unique_id": "u", "file_size": 3, "duration": 2}


@seeded
@given(spoilt(SENDER | {"voice": VOICE, "caption": "hi", "reply_to_message": {"text": "a"}}))
@example(SENDER | {"voice": VOICE | {"file_size": "1", "duration": "1"}})
@example(SENDER | {"text": "hi", "date": 10**400})
async def test_telegram_updates(message):
    await (reading := Reading(None, "bot")).add({"update_id": 1, "message": message})
    for file in (file for it in reading.messages for file in it.attachments):
        assert isinstance(file.size, int | None) and isinstance(file.seconds, float)


ITEM = {"type": 3, "voice_item": {"text": "hi", "len": 3, "playtime": 1, "media": {"aes_key": "k"}}}


@seeded
@given(spoilt({"message_id": 1, "create_time_ms": 1, "item_list": [ITEM]}))
async def test_wechat_updates(odd):
    plain = {"from_user_id": "u", "item_list": [{"text_item": {"text": "kept"}}]}
    reply = wire.Reply.model_validate({"msgs": [odd | {"from_user_id": "u"}, plain]})
    assert (await inbound.translate(reply.msgs, Login("t"), None))[-1].text == "kept"


@seeded
@given(soup("git", ";", "&&", "|", '"', "'", "\\", "#", "2>&1"), st.sampled_from(["$(b)", "`b`"]))
def test_shell_prefixes(rest, substitution):
    assert all(prefixes(rest))
    assert prefixes(f"git {substitution} {rest}") == []


@seeded
@given(soup("name: a\n", "description: ", "- ", "&a ", "*a", "[", "{", ": ", '"', "!!python/x "))
def test_skill_manifests(front):
    with suppress(manifest.BrokenSkill):
        found, body = manifest.parse(f"---\n{front}\n---\nbody".encode(), "folder")
        assert manifest.NAME.fullmatch(found.name) and found.description and body == "body"


@seeded
@given(spoilt({"url": "https://a/sse", "headers": {"A": "${B:-c}"}, "args": ["--key", "b"]}))
def test_mcp_entries(written):
    with suppress(UsageError):
        assert entries.parse("name", written, {}).transport == "sse"


@seeded
@given(spoilt({"properties": {"a": {"enum": [1], "description": "d"}, "b": {"$ref": "#"}}}))
@example({"properties": {"a": {"enum": [DEEP]}, "b": {"const": float("inf")}}})
@example({"properties": {"\ud800": {"description": "\ud800"}}})
def test_mcp_schemas_can_always_be_sent(schema):
    assert from_json(to_json(schemas.portable(schema)), allow_inf_nan=False)["type"] == "object"


HISTORY = [Input("hi"), Reply(calls=(Call("c", "t", "{}"),)), Result("c", "r"), Reply("ok")]
SNAPSHOT = {
    "format": "athlete-session",
    "version": 1,
    "session": {"id": "0123456789", "title": "t", "todos": []}
    | dict.fromkeys(("name", "permissions", "model", "thinking", "role")),
    "journal": [
        {"at": "2020-01-01T00:00:00Z", "entry": json.loads(journal.encode(it))} for it in HISTORY
    ],
    "files": {"images/a": "aGk="},
}


def test_session_imports(tmp_path):
    def imported(document):
        checksum = {"sha256": snapshots._checksum(document)}
        (file := tmp_path / "snapshot.json").write_text(json.dumps(document | checksum))
        return [it for _, it in snapshots.read(file, Settings(), tmp_path).entries]

    @seeded
    @given(spoilt(SNAPSHOT))
    def can_be_stored(document):
        with suppress(UsageError):
            assert all(journal.encode(it).encode() for it in imported(document))

    assert imported(SNAPSHOT) == HISTORY
    can_be_stored()


@seeded
@given(MARKDOWN | spoilt([{"text": "a", "revisions": [{"text": "b"}]}]).map(json.dumps))
def test_memory_imports_and_their_terms(text):
    with suppress(UsageError):
        for fact in (fact for line in exchange.parse(text, "MEMORY.md", 1) for fact in line):
            assert 0 < len(fact.text) <= LONGEST_FACT
            assert {it.key for it in terms.of(fact.text)} == terms.keys(fact.text)


FIELD = st.sampled_from(
    ["*", "*", "*", "2", "31", "L", "1#5", "*/0", "5-1", "MON", "²", "9" * 5000]
)


@seeded
@given(st.lists(FIELD, min_size=5, max_size=5).map(" ".join), soup("T", "09:00", "Z", "+23:59"))
@example("* * * * " + "9" * 5000, "T09:00")
def test_cron_and_times(cron, rest):
    now, zone = 1.8e9, ZoneInfo("Australia/Lord_Howe")
    with suppress(UsageError):
        assert timing.following(cron, zone, now) > now and timing.repeats_in_words(cron)
    with suppress(UsageError):
        assert timing.once(f"2030-01-31{rest}", zone, now) > now


@seeded
@given(soup("http://", ".", "/", ":", "@", "[", "]", "::1", "%", "80"))
@example("::1[]@80]@")
def test_urls_read_the_same_again(text):
    with suppress(UsageError):
        assert urls.parse(str(url := urls.parse(text))).raw_host == url.raw_host


@seeded
@given(MARKDOWN)
@example("> " * 5000 + "a")
def test_dashboard_markdown_is_shallow_and_links_only_to_the_web(text):
    assert '"href": "x:' not in json.dumps(from_json(to_json(tree(text))))


@settings(seeded, max_examples=3)
@given(st.lists(MARKDOWN, min_size=10, max_size=20).map("\n\n".join))
@example("\uffff &#12; &#xFFFF;")
def test_markdown_to_word(text):
    assert word_writing.write(text, {}).startswith(b"PK")


def test_emphasis_too_deep_for_word_is_refused():
    with pytest.raises(UsageError, match="nested over"):
        word_writing.write("*" * 3000 + "a" + "*" * 3000, {})


@pytest.mark.parametrize("names", [["x" * 256], ["file", "file/below"], ["link"]])
def test_a_backup_with_impossible_entries_is_refused(tmp_path, names):
    with tarfile.open(path := tmp_path / "backup", "w:gz") as archive:
        entry, about = tarfile.TarInfo("athlete-backup.json"), b'{"home": "/a", "made_at": 1}'
        entry.size = len(about)
        archive.addfile(entry, io.BytesIO(about))
        for name in names:
            entry = tarfile.TarInfo(f"sessions/{name}")
            entry.type = tarfile.SYMTYPE if name == "link" else tarfile.REGTYPE
            archive.addfile(entry)
    with pytest.raises(UsageError, match="which no backup does"):
        packing.unpack(path, Home(tmp_path))


@pytest.mark.parametrize(
    ("key", "text"),
    [("mcp.read", "[" * 5000), ("mcp.timeout", "inf"), ("voice.price", "inf")],
    ids=["deep", "endless", "priceless"],
)
def test_a_setting_that_could_not_be_loaded_is_not_saved(tmp_path, key, text):
    with pytest.raises(UsageError, match=f"{key} is not valid"):
        editing.set_value(Home(tmp_path), key, text)


def test_a_megabyte_of_one_character_takes_no_pattern_hours():
    path, blanks = "[Attached: " + "/" * 10**6, " " * 10**6
    assert said.words_of(Input(path)) == path
    assert guards._GIT_PATH.findall("\n" * 10**6 + "path = a") == [("path", "a")]
    assert blanks in table_row([f"a{blanks}b"])
