"""The GitHub Action's step. It reads the pull request from the event's file, so no shell sees its text."""

import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

from contextgate.cli import main
from contextgate.cli.common import say
from contextgate.cli.github import GitHubError, read_pull_request, update_comment
from contextgate.gate.policy import ACCEPTABLE
from contextgate.gate.reports import no_verdict, workflow_command
from contextgate.git.base import github_event


def run_step() -> int:
    event = github_event()
    pull_request = event.get("pull_request") or _queued_pull_request(event)
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()) as said:
        message, verdict, markdown = (Path(folder, name) for name in ("message", "verdict", "markdown"))
        message.write_text((pull_request.get("body") or "").replace("\0", ""), "utf-8", errors="replace")
        own = [f"--message-file={message}", f"--report=json={verdict}", f"--report=markdown={markdown}"]
        status = main(["check", "--format=github", *own, *_options(pull_request)])
        document = json.loads(verdict.read_text()) if verdict.exists() else None
        report = markdown.read_text("utf-8") if document else no_verdict(said.getvalue())
    if text := said.getvalue().strip():
        say(workflow_command("error" if status == 2 else "warning", text, title="contextgate"))
    if document:
        _set_outputs(document)
        if advice := _how_to_consent(document):
            say(workflow_command("notice", advice, title="contextgate"))
            report += f"\n{advice}\n"
    if os.environ.get("INPUT_COMMENT", "").lower() == "true" and event.get("pull_request"):
        number = pull_request.get("number") or event.get("number", 0)
        with _warning_if_refused("The comment was not written."):
            update_comment(number, report, create=not document or bool(document["findings"]))
    return status


def _queued_pull_request(event: Mapping[str, Any]) -> dict[str, Any]:
    """The text and labels of the pull request that a merge queue is trying, since its event has neither."""
    group = event.get("merge_group") or {}
    found: dict[str, Any] = {}
    if number := re.search(r"/pr-(\d+)-\w+$", group.get("head_ref", "")):
        with _warning_if_refused("The pull request's text and labels were not read."):
            found = read_pull_request(int(number[1]))
    return found | {"head": {"sha": group.get("head_sha", "HEAD")}}


@contextmanager
def _warning_if_refused(consequence: str) -> Iterator[None]:
    try:
        yield
    except GitHubError as error:
        say(workflow_command("warning", f"{consequence} {error}", title="contextgate"))


def _options(pull_request: Mapping[str, Any]) -> Iterator[str]:
    # Named outright, since on `pull_request_target` the checkout is the base, where nothing has changed.
    yield f"--head={pull_request.get('head', {}).get('sha', 'HEAD')}"
    for variable, option in (
        ("INPUT_BASE", "--base"),
        ("INPUT_EVIDENCE", "--evidence"),
        ("INPUT_SARIF_FILE", "--report=sarif"),
        ("GITHUB_STEP_SUMMARY", "--report=markdown"),
    ):
        if value := os.environ.get(variable):
            yield f"{option}={value}"
    if accepting := os.environ.get("INPUT_ACCEPT_LABEL"):
        for name in (label["name"] for label in pull_request.get("labels", ())):
            if name == accepting:
                yield "--accept=all"
            elif name.startswith(f"{accepting}:"):
                yield f"--accept={name.removeprefix(f'{accepting}:')}"


def _how_to_consent(verdict: Mapping[str, Any]) -> str:
    """The gate's own advice names `--accept`, which nobody can type into a pull request."""
    label = os.environ.get("INPUT_ACCEPT_LABEL")
    if label and any(one["severity"] == "error" and one["code"] in ACCEPTABLE for one in verdict["findings"]):
        return f"Here a maintainer accepts with the label `{label}`, or `{label}:ID` for one record."
    return ""


def _set_outputs(verdict: Mapping[str, Any]) -> None:
    with Path(os.environ.get("GITHUB_OUTPUT", os.devnull)).open("a") as outputs:
        outputs.write(f"passed={json.dumps(verdict['passed'])}\nverdict-id={verdict['id']}\n")


if __name__ == "__main__":
    sys.exit(run_step())
