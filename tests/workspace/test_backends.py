import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from athlete.workspace.sandbox import bubblewrap, probe, seatbelt
from athlete.workspace.sandbox.layout import Layout

STRING = re.compile(r'"((?:[^"\\]|\\.)*)"', re.DOTALL)


def test_the_probe_rejects_a_program_that_only_runs_the_command():
    flaw = probe.flaw_in(lambda layout: ["env"])
    assert all(it in flaw for it in ("outside", "protected", "read-only", "process", "network"))


def test_the_probe_rejects_a_program_that_runs_nothing():
    assert "does not start" in probe.flaw_in(lambda layout: ["true"])


def test_the_probe_notices_one_confinement_missing(sandbox):
    def leaky(layout):
        return ["bwrap", *bubblewrap.arguments(Layout(layout.folder, layout.modes, network=True))]

    assert probe.flaw_in(leaky) == "it does not confine: a test reached the network"


def profile(name, network=False):
    root = Path("/work") / name
    modes = {root / "a/.env": "hide", root / ".git": "read", root: "write"}
    return seatbelt.arguments(Layout(root, modes, network))[1]


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.text('"\\(){};#| \n名a', min_size=1))
def test_no_name_can_alter_a_seatbelt_profile(name):
    assert STRING.sub("", profile(name)) == STRING.sub("", profile("plain"))
    strings = [re.sub(r"\\(.)", r"\1", it) for it in STRING.findall(profile(name))]
    assert f"/work/{name}/a/.env" in strings


def test_seatbelt_rules_end_with_the_narrowest_and_open_the_network_only_if_asked():
    assert profile("w").splitlines()[-6:] == [
        '(allow file-read* file-map-executable file-write* (subpath "/work/w"))',
        '(allow file-read* file-map-executable (subpath "/work/w/.git"))',
        '(deny file-write* (subpath "/work/w/.git"))',
        '(deny file-read* file-write* (subpath "/work/w/a/.env"))',
        '(deny file-write-unlink (literal "/work/w"))',
        '(deny file-write-unlink (literal "/work/w/a"))',
    ]
    assert ["network-outbound" in profile("w", it) for it in (False, True)] == [False, True]
