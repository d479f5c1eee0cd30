import os
import re
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from collocus.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["COLLOCUS_PROGRESS"] = "0"

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real files."""
    if not DATA.is_dir():
        pytest.skip("the real data files are not part of the repository")
    return DATA


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in a scratch folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return run


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):  # The main process sees every worker's skips.
        return
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", [])
    # Programs that pip cannot install may be absent. The summary lists those skips.
    unexpected = [s for s in skipped if not re.search("CalculiX|Chromium", str(s.longrepr))]
    if unexpected and DATA.is_dir():
        print("\nTests were skipped although the real data files are present.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, and child processes would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
