"""A pytest plugin that fails the run on any skip, so a missing program cannot pass for green."""

import pytest


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    # With xdist, only the controlling process decides the exit code.
    if hasattr(session.config, "workerinput") or not reporter.stats.get("skipped"):
        return
    reporter.write_line("\nA skipped test fails CI. Install what it needs in .ci/run.", red=True)
    session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
