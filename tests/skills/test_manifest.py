import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from athlete.skills.manifest import BrokenSkill, parse, split

BODY = "# 第一步\n\n---\n打开文件，然后保存。"
PLAIN = f"---\nname: pdf\ndescription: 填写 PDF 表格，并检查结果\n---\n{BODY}\n"


def front(text):
    return parse(f"---\n{text}\n---\nBody".encode(), "folder")[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    found, body = parse(PLAIN.replace("\n", "\r\n").encode(encoding), "pdf")
    assert found.description == "填写 PDF 表格，并检查结果"
    assert body == BODY


@pytest.mark.parametrize(
    "written",
    [
        ">\n  Use when:\n  asked",
        "|-\n  Use when:\n  asked",
        '"Use when:\n  asked"',
        "Use when: asked",
        "Use when: asked\nargument-hint: [file] [page]\nhooks: {a: [1]}",
    ],
)
def test_descriptions_are_read_however_people_write_them(written):
    assert front(f"description: {written}").description == "Use when: asked"


def test_extensions_are_strings_under_metadata_and_no_value_is_reinterpreted():
    found = front(
        "description: no\nmetadata:\n  version: 1.10\n  triggers: a b, 发票\n  guards: x y"
    )
    assert (found.description, found.version) == ("no", "1.10")
    assert (found.triggers, found.guards) == (("a b", "发票"), ("x", "y"))


@pytest.mark.parametrize("name", ["mcp:github", "../up", "My Skill", "[a]"])
def test_a_name_that_could_pose_as_something_else_gives_way_to_the_folders(name):
    assert front(f"name: {name}\ndescription: d").name == "folder"


WORDS = st.lists(st.sampled_from([*"a1中，, -'\"[{&*!|#:\t\x85\u2028", "b c"]), max_size=3).map(
    "".join
)
LINES = st.tuples(st.sampled_from(["a:", "b: x", "c: ", "  a: x", "  d:", "   e: x"]), WORDS)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(LINES.map("".join), min_size=1, max_size=3).map("\n".join))
def test_front_matter_means_what_yaml_says_however_it_is_read(text):
    try:
        meant = yaml.load(text, yaml.CBaseLoader)
    except yaml.YAMLError:
        with pytest.raises(BrokenSkill):
            split(f"---\n{text}\n---\n".encode())
    else:
        assert split(f"---\n{text}\n---\n".encode())[0] == (meant if type(meant) is dict else {})


def test_a_long_description_and_long_lists_are_cut():
    found = front(f"description: {'d' * 1025}\ntriggers: {'a,' * 65}\nguards: {'a ' * 65}")
    assert list(map(len, (found.description, found.triggers, found.guards))) == [1024, 64, 64]


def test_a_tag_runs_nothing(tmp_path):
    front(f"description: d\nx: !!python/object/apply:os.mkdir ['{tmp_path}/made']")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("name: a", "needs a description"),
        ("- a list", "needs a description"),
        ("description: d\nkey: 'open", "line 3: not valid YAML"),
        ("description: d\x00", "not valid YAML"),
        ("a: &a [x]\nb: &b [*a,*a,*a,*a]\ndescription: [*b,*b,*b,*b,*b]", "8 aliases"),
        ("a: " + "[" * 16 + "]" * 16, "16 levels"),
        ("description: " + "d" * 15_987, "16,000 characters"),
        ("description: " + "d" * 255_975, "256 kB"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_says_why(text, reason):
    with pytest.raises(BrokenSkill, match=reason):
        front(text)
