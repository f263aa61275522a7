import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Tests run in several processes; more threads in each would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def missing(reason):
    """Skip for want of something outside the repository, except in CI, where that is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and referees, which is not part of the repository."""
    folder = Path(os.environ.get("HORTCAST_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        missing(f"no real data at {folder}; set HORTCAST_SHARED")
    return folder


@pytest.fixture(scope="session")
def hortcast():
    """Run the command as a user would, and return the finished process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "hortcast", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture
def page():
    """A tab in headless Chromium."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        missing("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()
