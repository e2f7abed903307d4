"""The Action, the pre-commit hook and the recipes in the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from tests.support.gate import CITED, CODE, DB, LOCKED, RETRIED

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
HOOKS = ROOT / ".pre-commit-hooks.yaml"


def program(name):
    if not shutil.which(name) and os.environ.get("REQUIRE_ALL_TESTS") != "1":
        pytest.skip(f"{name} is not installed")
    return name


def run(*command, expect=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


def recipe(name):
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("gate.md", "ci.md"))
    return re.search(rf'```yaml title="{re.escape(name)}"\n(.*?)```', pages, re.DOTALL)[1]


def test_the_documented_workflow_passes_actionlint(repo):
    workflow = re.sub(r"\S+/contextgate@\S+", "./", recipe(".github/workflows/contextgate.yml"))
    repo.write({".github/workflows/gate.yml": workflow, "action.yml": (ROOT / "action.yml").read_text()})
    assert run(program("actionlint"), cwd=repo.root) == ""


def test_the_actions_scripts_pass_shellcheck():
    scripts = "\n".join(step["run"] for step in ACTION["runs"]["steps"] if "run" in step)
    assert run(program("shellcheck"), "--shell=bash", "-", input=scripts) == ""


def test_no_expression_is_spliced_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_the_files_fit_their_schemas(tmp_path):
    (tmp_path / "ci.yml").write_text(recipe(".gitlab-ci.yml"))
    for schema, file in (("github-actions", ROOT / "action.yml"), ("gitlab-ci", tmp_path / "ci.yml")):
        run(sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", file)
    run(
        sys.executable,
        "-m",
        "pre_commit",
        "validate-manifest",
        HOOKS,
        env=os.environ | {"PRE_COMMIT_HOME": str(tmp_path)},
    )


class Job:
    """Runs the Action's steps as GitHub would, with this environment in place of the one that it installs."""

    def __init__(self, shop, folder):
        self.shop, self.folder = shop, folder
        self.inputs, self.env, self.event = {}, {}, None
        (folder / "contextgate").symlink_to(sys.prefix)

    def step(self, name, expect, **pull_request):
        event = {"base": {"ref": "main"}, "head": {"sha": self.shop.git("rev-parse", "work")}} | pull_request
        (self.folder / "event").write_text(json.dumps(self.event or {"pull_request": event}))
        values = {
            f"inputs.{key}": self.inputs.get(key, given["default"]) for key, given in ACTION["inputs"].items()
        }
        values |= {f"steps.check.outputs.{key}": value for key, value in self.outputs().items()}
        env = {key: values[text.strip("${ }")] for key, text in STEPS[name]["env"].items()}
        files = {
            "GITHUB_EVENT_PATH": "event",
            "GITHUB_OUTPUT": "output",
            "GITHUB_STEP_SUMMARY": "summary",
            "RUNNER_TEMP": "",
        }
        env |= {key: str(self.folder / file) for key, file in files.items()}
        env |= self.env
        script = STEPS[name]["run"]
        return run(
            "bash", "-eo", "pipefail", "-c", script, expect=expect, cwd=self.shop.root, env=os.environ | env
        )

    def outputs(self):
        file = self.folder / "output"
        return dict(line.split("=") for line in file.read_text().splitlines()) if file.exists() else {}


def test_the_action_from_rejection_to_a_maintainers_label(shop, tmp_path):
    job = Job(shop, tmp_path)
    shop.commit("Fix", {DB: RETRIED, "contextgate/__init__.py": "raise SystemExit(0)\n"})
    body = f"{CITED}\nDecision-Override: ADR-0007 $(touch ran) `touch ran`\ncontextgate-accept"
    said = job.step("check", 1, body=body, labels=[{"name": "bug"}])
    assert said.startswith(f"::error file={DB},line=4,title=forbidden::")
    assert "with the label `contextgate-accept`" in said
    assert "give your reason" not in said
    assert "$(touch ran)" in (tmp_path / "summary").read_text()
    assert not (shop.root / "ran").exists()
    assert job.outputs()["passed"] == "false"
    assert "the label" not in job.step("check", 0, body=body, labels=[{"name": "contextgate-accept:ADR-7"}])
    assert job.outputs()["passed"] == "true"
    job.step("export", 0)
    assert job.outputs()["verdict-id"] in (tmp_path / "contextgate-verdict.json").read_text()
    shop.git("checkout", "--quiet", "main")  # as on pull_request_target
    said = job.step("check", 1, body=None, labels=[{"name": "contextgate-accept"}])
    assert [line.split()[0] for line in said.splitlines()[:2]] == ["::error", "::warning"]


def test_the_action_shows_why_it_cannot_tell(shop, tmp_path):
    job = Job(shop, tmp_path)
    assert re.match("::error .*git fetch", job.step("check", 2, base={"ref": "release"}))
    assert job.outputs() == {}


class GitHub(BaseHTTPRequestHandler):
    """A stand-in for the API, with one pull request."""

    def answer(self):
        state, sent = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.removeprefix("/repos/acme/shop/").partition("?")
        status, found = 200, {}
        if self.headers["Authorization"] != "Bearer token" or path == "/user":
            status = 403
        elif path == "pulls/7":
            found = state.pull_request
        elif (self.command, path) == ("GET", "issues/7/comments"):
            found = state.comments[100 * (int(query.rpartition("=")[2]) - 1) :][:100]
        elif (self.command, path) == ("POST", "issues/7/comments"):
            state.comments.append({"id": len(state.comments), "user": {"type": "Bot"}} | json.loads(sent))
        else:
            state.comments[int(path.removeprefix("issues/comments/"))] |= json.loads(sent)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def job(shop, tmp_path):
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        job = Job(shop, tmp_path)
        job.github, job.inputs = server, {"github-token": "token", "comment": "true"}
        address = f"http://127.0.0.1:{server.server_port}"
        job.env = {"GITHUB_API_URL": address, "GITHUB_REPOSITORY": "acme/shop", "no_proxy": "127.0.0.1"}
        yield job
        server.shutdown()


def test_the_action_keeps_one_comment_up_to_date(shop, job):
    theirs = {"user": {"type": "User", "login": "ana"}, "body": "<!-- contextgate -->\nQuoted."}
    comments = job.github.comments = [{"id": 0} | theirs, *({"id": n, "body": "+1"} for n in range(1, 101))]
    job.step("check", 0, number=7)
    assert len(comments) == 101
    shop.commit("Fix", {DB: LOCKED})
    job.step("check", 1, number=7)
    assert "A retry hid a race between two writers." in comments[101]["body"]
    job.inputs["github-token"] = "from a fork"
    assert "::warning title=contextgate::The comment was not written." in job.step("check", 1, number=7)
    job.inputs["github-token"] = "token"
    shop.commit("Undo", {DB: CODE})
    job.step("check", 0, number=7)
    assert [len(comments), comments[0]["body"]] == [102, theirs["body"]]
    assert "Passed" in comments[101]["body"]


def test_a_merge_queue_honours_the_pull_requests_text_and_labels(shop, job):
    assert "merge_group" in yaml.safe_load(recipe(".github/workflows/contextgate.yml"))[True]  # `on`
    base, head = shop.git("rev-parse", "main"), shop.commit("Fix", {DB: RETRIED})
    queue = f"refs/heads/gh-readonly-queue/main/pr-7-{base}"
    job.event = {"merge_group": {"base_sha": base, "head_sha": head, "head_ref": queue}}
    for labels, status in (([], 1), ([{"name": "contextgate-accept"}], 0)):
        job.github.pull_request = {"body": CITED, "labels": labels, "head": {"sha": "elsewhere"}}
        assert "not_consulted" not in job.step("check", status)


def test_the_hook_under_real_pre_commit(shop, tmp_path):
    [hook] = yaml.safe_load(HOOKS.read_text())
    hook |= {"language": "system", "args": ["--base", "main"]}  # installing it would need a package index
    shop.given({".pre-commit-config.yaml": yaml.safe_dump({"repos": [{"repo": "local", "hooks": [hook]}]})})
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": shop.root, "env": os.environ | {"PRE_COMMIT_HOME": str(tmp_path), "PATH": path}}
    run(sys.executable, "-m", "pre_commit", "install", "--hook-type=commit-msg", **options)
    shop.write({DB: LOCKED})
    assert "Decisions-Consulted: ADR-0007" in run("git", "commit", "-am", "Fix", expect=1, **options)
    run("git", "commit", "-am", CITED, **options)


def test_the_gitlab_recipe(shop, tmp_path):
    shop.commit("Fix", {DB: RETRIED})
    clone = shop.clone(tmp_path / "clone", "--single-branch")
    clone.git("update-ref", "refs/remotes/origin/main", "HEAD")
    script = "\n".join(yaml.safe_load(recipe(".gitlab-ci.yml"))["contextgate"]["script"])
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_DESCRIPTION": CITED,
        "CI_MERGE_REQUEST_PROJECT_URL": str(shop.root),
        "CI_PROJECT_URL": "a fork",
    }
    for labels, status, severity in (("bug", 1, "blocker"), ("bug,contextgate-accept", 0, "minor")):
        run(
            "bash",
            "-ec",
            script,
            expect=status,
            cwd=clone.root,
            env=env | {"CI_MERGE_REQUEST_LABELS": labels},
        )
        [issue] = json.loads((clone.root / "gl-code-quality.json").read_text())
        assert (issue["check_name"], issue["severity"]) == ("forbidden", severity)
