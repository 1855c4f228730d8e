"""The wheel is complete, and works with no checkout in sight."""

import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.fakes.model import use

ROOT = Path(__file__).parents[1]
PACKAGES = {"athlete": "athlete", "hosts": "athlete_hosts", "migrations": "athlete_migrations"}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def build_wheel(folder):
    """Build from a copy, because setuptools leaves files beside the source and reuses them."""
    source = folder / "source"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "*~")
    shutil.copytree(ROOT, source, ignore=litter)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source)
    (wheel,) = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


def test_the_wheel_holds_every_file_of_the_three_packages_and_nothing_else(wheel):
    source = wheel.with_name("source")
    expected = {
        f"{package}/{path.relative_to(source / folder)}"
        for folder, package in PACKAGES.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert packed == expected
    assert {"athlete/py.typed", "athlete_hosts/py.typed"} <= packed


async def test_a_turn_runs_from_the_wheel(wheel, install, model, tmp_path, monkeypatch):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    python = venv / "bin" / "python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # This borrows the dependencies, to stay offline. Python runs no .pth file in a folder added
    # this way, so the editable install cannot stand in for something that the wheel lacks.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setattr("tests.install.COMMAND", str(python.with_name("athlete")))
    install.allow_everything()
    model.will(use("run_shell", command="echo $((6 * 7))th"), "Done.")

    finished = await install.run("run", "Multiply.")

    assert (finished.code, finished.out.strip()) == (0, "Done."), finished.err
    assert "42th" in model.heard("tool")[0]


def test_every_dependency_is_pinned_by_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    wanted = {canonicalize_name(Requirement(line).name) for group in groups for line in group}
    lines = (ROOT / "config" / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]

    assert not wanted - {pin.name for pin in pins}, "run `make constraints`"
    assert all(str(pin.specifier).startswith("==") for pin in pins)
