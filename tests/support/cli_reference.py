"""Writes docs/cli.md from the commands themselves: `python -m tests.support.cli_reference > docs/cli.md`."""

import inspect
from typing import Literal, get_args, get_origin

from contextgate.cli.app import COMMANDS, build_app

INTRODUCTION = """# Commands

`contextgate [-C DIR] COMMAND`. With `-C`, the command runs as if it was started in that folder. Data goes
to standard output, and progress and warnings to standard error. `--json` prints one object, also for an
[error](errors.md).

| Exit status | Meaning |
|---|---|
| 0 | Fine |
| 1 | Rejected, or there are findings |
| 2 | Could not tell, or bad input |

An id from the log may be cut to any unambiguous prefix. A file that a command reads may have 50 MB.
"""


def commands():
    """Each command's full name, its app and its arguments."""
    root = build_app()
    for name in COMMANDS:
        group = root[name]
        apps = {f"{name} {sub}": group[sub] for sub in group if not sub.startswith("-")} or {name: group}
        for full_name, app in apps.items():
            found = app.assemble_argument_collection(
                default_parameter=root.default_parameter, parse_docstring=True
            )
            yield full_name, app, list(found)


def is_positional(argument):
    return not argument.name.startswith("-")


def spelling(argument):
    if is_positional(argument):
        return argument.name + ("..." if argument.is_var_positional() else "")
    return " ".join(argument.names)


def choices(hint):
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for inner in get_args(hint) for choice in choices(inner)]


def meaning(argument):
    parts = [" ".join((argument.parameter.help or "").split())]
    if allowed := choices(argument.hint):
        parts.append(f"One of {', '.join(f'`{choice}`' for choice in allowed)}.")
    default = argument.field_info.default
    if default and default is not inspect.Parameter.empty:
        parts.append(f"Default: `{default}`.")
    return " ".join(parts).strip().replace("|", "\\|")


def page():
    sections = [INTRODUCTION]
    for name, app, arguments in commands():
        about = inspect.getdoc(app.default_command).partition("\nParameters\n")[0]
        sections.append(f"## {name}\n\n{about.strip()}\n")
        if rows := [f"| `{spelling(argument)}` | {meaning(argument)} |\n" for argument in arguments]:
            sections.append(f"| Argument | Meaning |\n|---|---|\n{''.join(rows)}")
    return "\n".join(sections)


if __name__ == "__main__":
    print(page(), end="")
