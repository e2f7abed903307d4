"""Runs whole processes, from start to exit."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.setting import require

_METER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("meter.py"))]


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process, be that itself or a git that it started
    output: str


def measure(where: Path, *command: str | Path, status: int = 0, **variables: str) -> Run:
    done = subprocess.run([*_METER, *command], cwd=where, env=os.environ | variables, capture_output=True)
    output, errors = (data.decode(errors="replace") for data in (done.stdout, done.stderr))
    program = " ".join(map(str, command))
    require(
        done.returncode == status,
        f"{program} exited with {done.returncode}:\n{output[-2000:]}{errors[-2000:]}",
    )
    seconds, peak_bytes = map(float, errors.split()[-2:])
    return Run(seconds, peak_bytes / 1e6, output)


def contextgate(where: Path, *arguments: str, home: Path, status: int = 0) -> Run:
    """`home` holds the index and the journal, so a new one gives a cold start."""
    program = Path(sys.executable).with_name("contextgate")
    return measure(where, program, *arguments, status=status, CONTEXTGATE_HOME=str(home))


def git(where: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=where, text=True, errors="replace")
