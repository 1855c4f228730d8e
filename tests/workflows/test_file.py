import json
import re
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from athlete.config import Home
from athlete.errors import UsageError
from athlete.orchestrator.workflows.starting import Blueprint

GOOD = f"""\
inputs:
  notes: notes.md
skills:
  style: {{git: "https://example.org/s", revision: {"a" * 40}, sha256: {"b" * 64}}}
stages:
  终稿:
    role: worker
    inputs: [draft]
    yields: final.md
    brief: Finish
  draft:
    role: scout
    inputs: [notes]
    skills: [style]
    yields: draft.md
    brief: Write
"""
BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 200}]\n" for n in range(9))


@pytest.fixture
def read(tmp_path):
    (folder := tmp_path / "project").mkdir()
    for path in (folder / "notes.md", folder / ".env", tmp_path / "outside"):
        path.write_text("Notes")

    def read(data, **given):
        (folder / "flow.yaml").write_bytes(data if isinstance(data, bytes) else data.encode())
        return Blueprint.read(Home(tmp_path / "state"), folder / "flow.yaml", given)

    return read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it_and_put_in_order(read, encoding):
    assert list(read(GOOD.replace("\n", "\r\n").encode(encoding)).stages) == ["draft", "终稿"]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("[notes]", "[终稿]", "line 8: stages.终稿.inputs: These stages wait for each other"),
        ("role: scout", "role: scuot", "line 12: stages.draft.role: .* Did you mean scout"),
        ("[notes]", "[note]", "line 13: stages.draft.inputs: .* Did you mean notes"),
        ("[style]", "[other]", "line 14: stages.draft.skills: other is not known"),
        ("yields: draft", "yeilds: draft", "line 15: stages.draft.yeilds: .* Did you mean yields"),
        ("    brief: Write\n", "", "line 11: stages.draft.brief: It is missing"),
        ("终稿:", "draft:", "line 11: stages.draft: It is given twice"),
        ("终稿:", "notes:", "line 6: stages.notes: An input has the same name"),
        ("终稿:", "../up:", "line 6: .*A name is a letter"),
        ("[notes]", "notes", "line 13: stages.draft.inputs: Write it as a list"),
        ("draft.md", "../draft.md", "line 15: stages.draft.yields: It must be a file's name"),
        ("brief: Write", "brief: Write\n    check: x", "line 12: .* cannot run a check"),
        ("a" * 40, "main", "line 4: skills.style.revision: It must be a whole commit"),
        ("b" * 64, "b", "line 4: skills.style.sha256: A SHA-256 has 64"),
        ("notes.md", "gone.md", "line 2: inputs.notes: There is no file"),
        ("notes.md", "../outside", "line 2: inputs.notes: It is private, or outside"),
        ("notes.md", ".env", "line 2: inputs.notes: It is private, or outside"),
        ("notes.md", "", "line 2: inputs.notes: Give its file, as notes=FILE"),
        ("    role: scout", "\trole: scout", "line 12: This is not valid YAML"),
        ("[notes]", "&itself [*itself]", "line 5: stages: It has over 6 levels"),
        ("stages:", f"{BOMB}stages:", "line 7: a2: .*10,000 values"),
        ("[notes]", "[" * 5000, "line 13: It has over 6 levels"),
        (
            "stages:",
            "? {" + ", ".join(BOMB.splitlines()) + "}\n: a\nstages:",
            "line 5: Write it as lines",
        ),
        ("Write", r'"\U00110000"', "line 16: This is not valid YAML"),
        ("Write", r'"\UFFFFFFFF"', "line 16: This is not valid YAML"),
        ("notes.md", "x" * 300, "line 2: inputs.notes: .*File name too long"),
        ("scout", "x" * 5000, "line 12: stages.draft.role: x{100} is not known"),
        (GOOD, "Just words", "line 1: Write it as lines of key: value"),
        ("Write", "x" * 256_000, "must be text of 256 kB at most"),
    ],
    ids=lambda it: ascii(it[:20]),
)
def test_a_mistake_is_named_with_its_file_and_place(read, old, new, error):
    with pytest.raises(UsageError, match=f"flow.yaml,? {error}"):
        read(GOOD.replace(old, new))


def test_the_person_may_give_any_file_for_an_input_that_exists(read, tmp_path):
    assert read(GOOD, notes=tmp_path / "outside").inputs == {"notes": ("outside", b"Notes")}
    with pytest.raises(UsageError, match="Did you mean notes"):
        read(GOOD, note=tmp_path / "outside")


@pytest.mark.parametrize(
    ("old", "entry", "error"),
    [
        ("inputs:\n", "  i{n}: notes.md\n", "line 1: inputs"),
        ("skills:\n", f"  s{{n}}:\n    sha256: {'b' * 64}\n", "line 3: skills"),
        ("stages:\n", "  s{n}: {{role: scout, yields: a, brief: b}}\n", "line 5: stages"),
    ],
)
def test_a_file_has_fifty_of_each_at_most(read, old, entry, error):
    def having(count):
        more = count - (2 if "stages" in old else 1)
        return GOOD.replace(old, old + "".join(entry.format(n=n) for n in range(more)))

    assert read(having(50))
    with pytest.raises(UsageError, match=f"{error}: .*at most 50"):
        read(having(51))


def test_the_aliases_of_a_long_text_take_no_more_memory_than_it_does(read):
    tracemalloc.start()
    with pytest.raises(UsageError, match="many is not known"):
        read(f"{GOOD}many: [&long {'长' * 5_000}, {'*long, ' * 1_000}]")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3_000_000


ODD = [
    *"[]{}:-?#&*!|>'\"%@`,\t\r\n\0\x85\u2028\ufeff ",
    *("", "~", "..", "/", "9" * 5000, "x" * 5000, "-1", "1e9", "[]", "{}", "[[a]]", "{[a]: b}"),
    *('"\\0"', '"\\ud800"', '"\\UFFFFFFFF"', '"\\U00110000"', '"a\\nb"', '"http://["', "&a [*a]"),
    *("*none", "!!binary x", "!%ff x", "\n---\n", "%YAML 9.9\n---\n", "\n? [a]\n: b\n", "<<: a"),
    *("\n    timeout: 1", "\n    label: a", ", folder: a", ", index: a", "\nname: a\n"),
]


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.integers(0, 92), st.sampled_from(ODD), min_size=1, max_size=2))
def test_any_file_is_read_or_refused_with_its_name(read, changes):
    pieces = re.findall(r'"[^"]*"|[\w.]+|\s+|.', GOOD)
    try:
        blueprint = read("".join(changes.get(n, it) for n, it in enumerate(pieces)))
    except UsageError as error:
        assert "flow.yaml" in str(error)
        str(error).encode()
    else:
        assert "\\u0000" not in json.dumps(blueprint.stages, ensure_ascii=False).encode().decode()
