import gc
import io
import json
import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from tests.support.repo import Repo

pytest_plugins = ["tests.support.journals"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tests see nothing of the machine's own set-up, and no framework reports anywhere.
for name in list(os.environ):
    is_foreign = name.startswith(("GIT_", "GITHUB_", "GITLAB_", "CI_", "OTEL_", "OPENAI_", "ANTHROPIC_"))
    if is_foreign or name in ("CI", "CONTEXTGATE_HOME", "CONTEXTGATE_DATABASE_URL"):
        del os.environ[name]
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.update(
    GIT_CONFIG_GLOBAL=os.devnull,
    GIT_CONFIG_NOSYSTEM="1",
    GIT_AUTHOR_NAME="Test",
    GIT_AUTHOR_EMAIL="test@example.com",
    GIT_COMMITTER_NAME="Test",
    GIT_COMMITTER_EMAIL="test@example.com",
    CONTEXTGATE_DEBUG="1",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
)


# Tests make and sync thousands of repositories and journals, which a busy disk makes slow and unsteady.
with suppress(OSError):
    memory = os.statvfs("/dev/shm")
    is_usable = os.access("/dev/shm", os.W_OK) and not memory.f_flag & os.ST_NOEXEC
    if is_usable and memory.f_bavail * memory.f_frsize > 2**31 and "TMPDIR" not in os.environ:
        os.environ["TMPDIR"] = tempfile.tempdir = "/dev/shm"

gc.set_threshold(1_000_000)


def pytest_collection_finish():
    """The frameworks and the tests are millions of objects, which each full collection would walk again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def repo(tmp_path):
    """An empty git repository on the branch `main`."""
    return Repo.create(tmp_path / "repo")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run `contextgate -C where ...` in this process, and fail if it crashes."""
    from contextgate.cli import main

    def run(where, *arguments, stdin=""):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        status = main(["-C", os.fspath(where), *map(str, arguments)])
        outcome = Outcome(status, *capsys.readouterr())
        assert "Traceback" not in outcome.err, outcome.err
        return outcome

    return run
