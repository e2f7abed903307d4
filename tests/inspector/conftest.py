import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.repo import record

ROOT = Path(__file__).parents[2]
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def mishaps(tmp_path_factory):
    """The story, broken in three ways. Tests only read it."""
    folder = tmp_path_factory.mktemp("mishaps") / "shop"
    subprocess.run([sys.executable, ROOT / "examples/mishaps.py", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def shop(repo):
    records = {"records/7.md": record(id="ADR-0007", paths="[src/db.py]")}
    repo.commit("Start", {"src/db.py": "", "src/api.py": "", **dict.fromkeys("abcdefghijklmnop", "")})
    repo.commit("Decide", records)
    return repo


@pytest.fixture(scope="session")
def serve():
    """Run `contextgate ui` in a folder, give the address that it prints, and stop it as Ctrl-C does."""

    @contextmanager
    def serving(folder, *arguments):
        command = [sys.executable, "-m", "contextgate", "-C", folder, "ui", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().strip()
            finally:
                process.send_signal(signal.SIGINT)
                _, errors = process.communicate(timeout=60)
            assert (process.returncode, errors) == (0, "")

    return serving


@pytest.fixture(scope="session")
def inspector(serve, mishaps):
    with serve(mishaps) as address:
        yield address


# Not for the session: Playwright keeps an event loop running, which other tests' `asyncio.run` would meet.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        stop = pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") == "1" else pytest.skip
        stop("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A tab that fails its test if a page breaks its own policy or loads anything from elsewhere."""
    tab, faults = browser.new_page(), []
    tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    tab.on(
        "request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url)
    )
    yield tab
    tab.close()
    assert faults == []
