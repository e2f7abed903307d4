"""Writes docs/cli.md from the commands themselves: `python -m tests.support.cli_reference > docs/cli.md`."""

from contextgate.cli.app import COMMANDS, build_app

INTRODUCTION = """# Commands

`contextgate COMMAND --help` lists a command's arguments, and `-C DIR` before the command runs it in that
folder. Data goes to standard output, and progress and warnings to standard error. `--json` prints one
object, also for an [error](errors.md). A file that a command reads may have 50 MB.

The exit status is 0 if all is well, 1 for a rejection or findings, and 2 for bad input or no answer.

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


def page():
    return INTRODUCTION + "".join(f"- `{name}`: {summary}\n" for name, (_, summary) in COMMANDS.items())


if __name__ == "__main__":
    print(page(), end="")
