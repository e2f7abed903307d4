"""What all commands share: start-up, errors and exit statuses."""

import subprocess
import sys

import pytest

from contextgate.cli.app import COMMANDS
from tests.support.repo import record

HEAVY = {"sqlalchemy", "alembic", "git", "opentelemetry", "pydantic", "yaml", "tenacity"}


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return {name.partition(".")[0] for name in done.stderr.split()}


@pytest.mark.parametrize("code", ["import contextgate", "from contextgate.cli import main; main(['--help'])"])
def test_start_up_loads_nothing_heavy(code):
    assert not loaded_by(code) & HEAVY


def test_a_first_packet_loads_nothing_heavy(repo):
    repo.commit("Start", {"a.py": "x = 1\n", "docs/adr/0001-x.md": "# X\n\nSee `a.py`."})
    repo.revert(repo.commit("More", {"a.py": "x = 2\n"}))
    code = f"import contextgate; assert contextgate.Project({str(repo.root)!r}).packet('T', ['a.py']).items"
    assert not loaded_by(code) & HEAVY


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, cli, tmp_path):
    outcome = cli(tmp_path, command, "--help")
    assert (outcome.status, f"contextgate {command}" in outcome.out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["pakcet"], "Did you mean `packet`?"),
        (["packet", "--bugdet", "1"], "--bugdet"),
        (["-C", "nowhere", "records"], "nowhere"),
        (["-C"], "-C"),
    ],
)
def test_a_usage_error_exits_2(cli, tmp_path, arguments, said):
    outcome = cli(tmp_path, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert said in outcome.err


def test_with_json_an_error_is_one_object_too(cli, repo):
    repo.write({"contextgate.toml": "[gaet]"})
    outcome = cli(repo, "packet", "--json")
    assert outcome.status == 2
    assert outcome.json["error"] == {
        "code": "invalid_input",
        "message": "contextgate.toml has the unknown key `gaet`.",
        "hint": "Did you mean `gate`?",
        "retryable": False,
    }


@pytest.mark.parametrize("command", [["packet", "a.py"], ["records"], ["records", "a.py"], ["show", "ADR-1"]])
def test_a_record_cannot_drive_the_terminal(cli, repo, command):
    repo.commit(
        "Start", {"a.py": "", "records/1.md": record("Wipe \x1b[2J [bold]x", id="ADR-1", paths="[a.py]")}
    )
    out = cli(repo, *command).out
    assert "\x1b" not in out
    assert "[bold]x" in out


def test_a_closed_pipe_ends_the_command_quietly(repo):
    command = [sys.executable, "-m", "contextgate", "-C", repo, "packet", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
