"""What the commands share: reading arguments and files, and printing users' text as text."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from contextgate.paths import relative
from contextgate.text import one_line, printable, read_file, read_stream

FileOrDash = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=datetime.isoformat))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line a row, that never wrap or cut an id: they stay fit for grep and copying."""
    from rich.cells import cell_len

    lines = [[one_line(str(cell), 1000) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def read_text(file: str) -> str:
    """The text of a file, or of standard input for `-`."""
    return read_stream(sys.stdin.buffer, "Standard input") if file == "-" else read_file(Path(file))


def from_root(root: Path, paths: Iterable[str]) -> list[str]:
    """Paths as typed in a shell: from the current folder, unless they exist only from the root."""

    def spelled(path: str) -> str:
        if Path.cwd() == root or (not os.path.lexists(path) and os.path.lexists(root / path)):
            return path
        return os.path.join(Path.cwd(), path)  # noqa: PTH118 - keeps a closing slash

    return [relative(spelled(path), root) for path in paths]
