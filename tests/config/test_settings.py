import json
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from athlete.config import Home, jsontext, load, set_value, trust
from athlete.errors import SettingsError
from athlete.redaction import PLACEHOLDER, redact


@pytest.fixture
def env(monkeypatch, tmp_path):
    monkeypatch.setattr("os.environ", variables := {"HOME": str(tmp_path)})
    monkeypatch.chdir(tmp_path)
    return variables


@pytest.fixture
def home(tmp_path, env):
    (made := Home(tmp_path / "state")).create()
    return made


def test_each_source_overrides_the_one_below(home, env, tmp_path):
    home.config.write_text('{"provider": {"model": "file"}}')
    assert load(home).provider.model == "file"
    home.secrets.write_text("ATHLETE_PROVIDER__MODEL=dotenv")
    assert load(home).provider.model == "dotenv"
    (tmp_path / ".athlete").mkdir()
    trust.settings_file(tmp_path).write_text("ATHLETE_PROVIDER__MODEL=workspace")
    trust.set_trust(home, tmp_path, trusted=True)
    assert load(home).provider.model == "workspace"
    env["ATHLETE_PROVIDER__MODEL"] = "environment"
    assert load(home).provider.model == "environment"
    assert load(home, {"provider.model": "flag"}).provider.model == "flag"


def test_a_workspace_cannot_redirect_the_key_unless_trusted_as_it_now_is(home, tmp_path):
    (tmp_path / ".athlete").mkdir()
    trust.settings_file(tmp_path).write_text("ATHLETE_PROVIDER__BASE_URL=http://one.test")
    assert load(home).provider.base_url == ""
    trust.set_trust(home, tmp_path, trusted=True)
    assert load(home).provider.base_url == "http://one.test"
    trust.settings_file(tmp_path).write_text("ATHLETE_PROVIDER__BASE_URL=http://two.test")
    assert load(home).provider.base_url == ""


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{\n"permissions": {"profile": "read-only"},\n,}', "line 3"),
        ('{\n"permissions": {\n"profile": "readonly"}}', "line 3: permissions.profile"),
        (
            '{\n"permisions": {}}',
            "line 2: there is no setting permisions. Did you mean permissions",
        ),
        ('{"permissions": "read-only"}', "permissions is not written as a section"),
        ('{"log": {"level": "info",\n"level": "debug"}}', "line 2: log.level is set twice"),
        ('{"schema_version": 2}', "Upgrade Athlete"),
        ('{"timezone": "Mars/Base"}', "timezone"),
        ('{"telegram": {"allowed_users": ["@me"]}}', "telegram.allowed_users"),
        ('{"provider": {"api_key": "${UNSET}"}}', "${UNSET} is not set"),
        ('{"provider": {"base_url": "localhost:8080"}}', "provider.base_url"),
        ("", "line 1"),
        ("[" * 100_000, "line 1"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_file_is_refused_and_its_fault_named(home, text, named):
    home.config.write_text(text)
    with pytest.raises(SettingsError) as refusal:
        load(home)
    assert str(home.config) in str(refusal.value)
    assert named in str(refusal.value)


def test_a_broken_dotenv_line_is_named_but_not_shown(home):
    home.secrets.write_text("A=1\n\nATHLETE_PROVIDER__API_KEY='sk-never-closed\n")
    with pytest.raises(SettingsError, match=r"\.env, line 3") as refusal:
        load(home)
    assert "sk-never" not in str(refusal.value)


def test_a_misspelt_variable_is_refused(home, env):
    env["ATHLETE_PERMISSIONS__PROFIL"] = "read-only"
    with pytest.raises(SettingsError, match="Did you mean ATHLETE_PERMISSIONS__PROFILE"):
        load(home)


def test_files_saved_on_windows_read_the_same(home):
    home.config.write_bytes('\ufeff{\r\n"provider": {"model": "模型"}\r\n}\r\n'.encode())
    home.secrets.write_bytes("\ufeffATHLETE_PROVIDER__API_KEY=abc\r\nX=1\r\n".encode())
    provider = load(home).provider
    assert (provider.model, provider.api_key.get_secret_value()) == ("模型", "abc")


@pytest.mark.parametrize("written", ["[1, 2]", '["1","2"]', "1,2", " 1 , 2,", "1，2"])
def test_users_are_a_json_list_or_separated_by_commas(home, env, written):
    env["ATHLETE_TELEGRAM__ALLOWED_USERS"] = written
    assert load(home).telegram.allowed_users == ("1", "2")


def test_setting_one_key_leaves_references_comments_and_layout_alone(home, env):
    env["DEMO_KEY"] = "the-real-key"
    before = (
        '\ufeff{\r\n\t"//": "mine",\r\n'
        '\t"provider": {"api_key" : "${DEMO_KEY}",   "model": "old"}\r\n}'
    )
    home.config.write_bytes(before.encode())
    set_value(home, "provider.model", "new")
    assert home.config.read_bytes() == before.replace("old", "new").encode()
    assert load(home).provider.api_key.get_secret_value() == "the-real-key"


def test_a_secret_goes_to_the_private_file(home):
    home.secrets.write_bytes(b"# mine\r\n\r\nATHLETE_PROVIDER__API_KEY=old\r\nOTHER=1")
    set_value(home, "provider.api_key", "it's-a\\key#1")
    set_value(home, "telegram.token", "1:abc")
    assert load(home).provider.api_key.get_secret_value() == "it's-a\\key#1"
    lines = home.secrets.read_bytes().split(b"\r\n")
    assert (lines[:2], lines[3]) == ([b"# mine", b""], b"OTHER=1")
    assert stat.S_IMODE(home.secrets.stat().st_mode) == 0o600
    assert not home.config.exists()


def test_a_bad_value_changes_nothing_and_a_good_one_mends_the_file(home):
    home.config.write_text(before := '{"log": {"level": "loud"}}')
    with pytest.raises(SettingsError, match="Nothing was changed"):
        set_value(home, "log.level", "quiet")
    assert home.config.read_text() == before
    set_value(home, "log.level", "error")
    assert load(home).log.level == "error"


def test_loading_makes_every_secret_known(home, env):
    home.secrets.write_text("ATHLETE_PROVIDER__API_KEY=overridden-key")
    env |= {"ATHLETE_PROVIDER__API_KEY": "winning-key", "GITHUB_TOKEN": "ghp_0123456789ab"}
    env |= {"HTTPS_PROXY": "http://me:proxy-password@proxy.test:1", "PGPASSWORD": "postgres"}
    load(home)
    hidden = redact("overridden-key winning-key ghp_0123456789ab proxy-password postgres")
    assert hidden == f"{PLACEHOLDER} " * 4 + "postgres"


_names = st.sampled_from(["a", "b", '"}', "é"])
_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_names, inner, max_size=3),
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(_names, _values), _names, _names, _values, st.sampled_from([None, 2, "\t"]))
def test_assigning_changes_that_member_alone(document, section, name, value, indent):
    edited = jsontext.assign(json.dumps(document, indent=indent), [section, name], value)
    kept = document[section] if isinstance(document.get(section), dict) else {}
    assert json.loads(edited) == document | {section: kept | {name: value}}


def test_the_example_loads_and_the_published_schema_is_current(home):
    folder = Path(__file__).parents[2] / "config"
    shutil.copy(folder / "config.example.json", home.config)
    assert load(home).timezone == "Asia/Shanghai"
    printed = subprocess.check_output([sys.executable, "-m", "athlete.config"])
    assert json.loads(printed) == json.loads((folder / "config.schema.json").read_text())
