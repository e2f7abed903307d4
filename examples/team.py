"""Five roles fix the flaky test, and pass typed handoffs. Run `python examples/team.py`.

The model is a script (team_script.py) whose coder first tries the retry that was once reverted.
"""

import tempfile
from pathlib import Path
from typing import TypeVar

import story
from openai import OpenAI
from scripted_model import scripted
from team_script import SCRIPT

from contextgate import FixProposal, Handoff, HandoffRejected, Project, Run

H = TypeVar("H", bound=Handoff)

ROLES = """
[limits]
calls_per_run = 50
repeated_errors = 3

[roles.planner]
tools = []
spawns = ["researcher", "coder", "reviewer", "reporter"]

[roles.researcher]
tools = ["read_file", "read_record"]

[roles.coder]
tools = ["read_file", "write_file", "run_tests"]
write = ["files/src", "files/tests"]

[roles.reviewer]
tools = ["read_file", "run_tests"]

[roles.reporter]
tools = []
token_budget = 2000
"""


class Plan(Handoff):
    steps: list[str]


class Research(Handoff):
    root_cause: str
    ruled_out: list[str]


class Review(Handoff):
    approved: bool
    summary: str


class Report(Handoff):
    text: str


def add_tools(project: Project) -> None:
    def inside(path: str) -> Path:
        file = (project.root / path).resolve()
        if not file.is_relative_to(project.root):
            raise ValueError(f"{path} is outside the repository")
        return file

    @project.tool(resource="files/{path}")
    def read_file(path: str) -> str:
        """Read a file of the repository."""
        return inside(path).read_text()

    @project.action(
        key="write:{task_id}:{path}:{revision}",
        resource="files/{path}",
        lock="files/{path}",
        postcondition=lambda path, text: read_file(path) == text,
    )
    def write_file(path: str, text: str, revision: int) -> str:
        """Replace a file. `revision` counts your versions of it, from 1."""
        inside(path).write_text(text)
        return "Written."

    @project.tool
    def run_tests() -> str:
        """Run the tests."""
        return "They pass." if story.run_tests(project.root) else "They fail."


def work(client: OpenAI, run: Run, result: type[H], base: str | None = None) -> H:
    """One agent's loop. It ends with a handoff that the gate accepts, or at a limit."""
    packet = run.packet(text=story.TICKET)
    messages = [
        {"role": "system", "content": f"You are the {run.role}.\n{packet.render()}"},
        {"role": "user", "content": story.TICKET},
    ]
    schema = {"name": result.__name__, "schema": result.model_json_schema(), "strict": True}
    options = {"response_format": {"type": "json_schema", "json_schema": schema}}
    if tools := run.tools("openai"):
        options["tools"] = tools
    while True:
        with run.turn():
            response = client.chat.completions.create(model="script", messages=messages, **options)
            run.usage(response.usage.prompt_tokens, response.usage.completion_tokens)
            message = response.choices[0].message
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls or ():
                reply = run.call(call.function.name, call.function.arguments, call_id=call.id)
                print(f"{run.role}: {call.function.name}: {reply.text.splitlines()[0]}")
                messages.append({"role": "tool", "tool_call_id": call.id, "content": reply.text})
            if message.tool_calls:
                continue
            try:
                return run.handoff(result, message.content, base=base)
            except HandoffRejected as rejection:
                print(f"{run.role}: {rejection.message}")
                messages.append({"role": "user", "content": str(rejection)})


def fix(client: OpenAI, root: Path) -> Report:
    story.commit(story.build(root), "Add the team's roles", {"contextgate.toml": ROLES})
    project = Project(root, f"sqlite:///{root}/.git/journal.db")
    with project, project.run("T-42", role="planner") as planner:
        add_tools(project)
        plan = work(client, planner, Plan)
        with planner.spawn("researcher", handoff=plan) as researcher:
            research = work(client, researcher, Research)
        with planner.spawn("coder", handoff=research) as coder:
            proposal = work(client, coder, FixProposal, base="main")
        with planner.spawn("reviewer", handoff=proposal) as reviewer:
            review = work(client, reviewer, Review)
        with planner.spawn("reporter", handoff=review) as reporter:
            return work(client, reporter, Report)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, scripted(SCRIPT) as client:
        print(fix(client, Path(folder)).text)
