"""Installs the peers, and keeps the machine's own set-up away from every contestant."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.setting import ROOT, TOOLS

# Any of these could send a contestant to another database, a collector or a vendor's service.
_FOREIGN = ("AWS_", "CI_", "CONTEXTGATE_", "DBOS", "GIT_", "GITHUB_", "GITLAB_", "OTEL_", "PG", "POWERTOOLS_")


def install_peers() -> Path:
    """Give the folder that holds their `python` and their commands."""
    uv, home = Path(sys.executable).with_name("uv"), TOOLS / "peers"
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, home], check=True)
    options = ["--quiet", "--compile-bytecode", f"--python={home}/bin/python"]
    subprocess.run([uv, "pip", "sync", *options, ROOT / "benchmarks/peers.txt"], check=True)
    return home / "bin"


def isolate() -> None:
    for name in list(os.environ):
        if name.startswith(_FOREIGN) or name in ("CI", "PYTHONDONTWRITEBYTECODE"):
            del os.environ[name]
    os.environ.update(
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_CONFIG_NOSYSTEM="1",
        GIT_AUTHOR_NAME="Benchmark",
        GIT_AUTHOR_EMAIL="benchmark@example.com",
        GIT_COMMITTER_NAME="Benchmark",
        GIT_COMMITTER_EMAIL="benchmark@example.com",
        AWS_EC2_METADATA_DISABLED="true",
        POWERTOOLS_METRICS_DISABLED="true",
        POWERTOOLS_TRACE_DISABLED="true",
    )
