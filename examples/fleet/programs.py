"""Finds the Temporal and PostgreSQL programs, or installs them into .tools."""

import shutil
import subprocess
import sys
from pathlib import Path

from examples.postgres import find_programs

TOOLS = Path(__file__).parents[2] / ".tools"


def find() -> tuple[Path, Path]:
    """The `temporal` program, and the folder of PostgreSQL's."""
    temporal = Path(shutil.which("temporal") or TOOLS / "bin/temporal")
    postgres = find_programs() or TOOLS / "bin"
    needed = {"temporalio-cli": temporal, "postgresql": postgres / "initdb"}
    if missing := [package for package, program in needed.items() if not program.exists()]:
        _install(missing)
    return temporal, postgres


def _install(packages: list[str]) -> None:
    names = " and ".join(packages)
    if not shutil.which("micromamba"):
        sys.exit(f"The fleet needs {names}. Install that on the PATH, or install micromamba to have it done.")
    print(f"Installing {names} into {TOOLS}", file=sys.stderr)
    verb = "install" if (TOOLS / "conda-meta").exists() else "create"
    options = ["--yes", "--quiet", "--prefix", str(TOOLS), "--override-channels", "--channel", "conda-forge"]
    subprocess.run(["micromamba", verb, *options, *packages], check=True)
