import json

import pytest

from tests.support.repo import record

PULL = {
    "number": 12,
    "title": "Retry the order write",
    "state": "CLOSED",
    "url": "https://github.com/acme/shop/pull/12",
    "body": "Fixes the flaky test.\n\nSupersedes: ADR-1\n```\nunclosed",
    "closedAt": "2024-03-05T10:00:00Z",
    "files": [{"path": "src/db.py"}, {"path": "package.json"}],
    "comments": [
        {"author": {"login": "ana"}, "body": "This hides a race.", "createdAt": "2024-03-04T10:00:00Z"},
        {"author": {"login": "codecov"}, "body": "Coverage fell.", "createdAt": "2024-03-05T09:00:00Z"},
    ],
}


def test_records_lists_files_or_what_is_linked(repo, cli):
    repo.commit(
        "Start", {"src/db.py": "", "records/a.md": record(id="ADR-1", paths="src"), "records/b.md": "# B"}
    )
    first, _ = cli(repo, "records", "--json").json["records"]
    assert (first["id"], first["file"], first["superseded_by"]) == ("ADR-1", "records/a.md", None)
    assert first["links"][0] == {
        "path": "src/",
        "via": "declared",
        "binding": True,
        "reason": "the record declares src",
    }
    repo.write({"records/a.md": None})
    assert "ADR-1" not in cli(repo.root / "src", "records", "db.py").out
    assert "ADR-1" in cli(repo.root / "src", "records", "db.py", "--at", "HEAD").out


@pytest.mark.parametrize(("file", "status"), [("records/x.md", 2), ("docs/adr/x.md", 0)])
def test_records_names_a_broken_file_and_lists_the_rest(repo, cli, file, status):
    repo.write({file: "---\npaths: [\n---\n", "records/good.md": record()})
    outcome = cli(repo, "records")
    assert (outcome.status, file in outcome.err, "records/good" in outcome.out) == (status, True, True)


def test_new_takes_the_next_number_and_binds_at_once(repo, cli):
    repo.write({"docs/adr/0007-x.md": "# X", "src/db.py": ""})
    made = cli(repo.root / "src", "new", "No retry: ever", "db.py", "--forbid", r"\bretry\b", "--json").json
    assert made == {"id": "ADR-0008", "file": "records/adr-0008-no-retry-ever.md"}
    [found] = cli(repo, "records", "src/db.py", "--json").json["records"]
    assert (found["title"], found["summary"], found["links"][0]["binding"]) == ("No retry: ever",) * 2 + (
        True,
    )
    assert cli(repo, "new", "Again", "--id", "adr-0008").status == 2


def test_new_writes_a_rule_only_if_it_is_whole(repo, cli):
    assert "has no `tools`" in cli(repo, "new", "Cap", "--kind", "rule", "--effect", "deny").err
    flags = ("--tool", "refund", "--when", "args.amount > 5", "--effect", "deny", "--body-file", "-")
    assert cli(repo, "new", "Cap", "--kind", "rule", *flags, stdin="Why.").out == "records/rules/cap.md\n"


def test_import_keeps_why_a_thread_was_closed(repo, cli, open_index):
    repo.commit("Start", {"src/db.py": "", "package.json": "", "records/a.md": record(id="ADR-1")})
    assert cli(repo, "import", stdin=json.dumps([PULL])).out == "created records/pulls/pr-12.md\n"
    index = open_index(repo)
    [found] = index.by_path("src/db.py")
    assert (found.id, found.status) == ("PR-12", "rejected")
    assert "ana: This hides a race." in found.summary
    assert "Coverage" not in found.text
    assert index.by_path("package.json") == []
    assert index.get("ADR-1").status == "accepted"


def test_importing_again_changes_nothing_and_spares_edits(repo, cli):
    def outcome(**changes):
        [one] = cli(repo, "import", "-", "--json", stdin=json.dumps(PULL | changes)).json["records"]
        return one["outcome"], one["file"].removeprefix("records/pulls/")

    assert [outcome()[0], outcome()[0], outcome(comments=[])[0]] == ["created", "unchanged", "kept"]
    assert outcome(state="MERGED") == ("updated", "pr-12.md")
    assert outcome(url="https://github.com/acme/web/pull/12") == ("created", "acme-web-pr-12.md")
    with (repo.root / "records/pulls/pr-12.md").open("a") as file:
        file.write("A note of ours.\n")
    assert outcome()[0] == "kept"


@pytest.mark.parametrize(
    ("given", "cause"),
    [("{", "not valid JSON"), ("[1]", "`number`"), (json.dumps([PULL, PULL | {"files": 3}]), "`files`")],
)
def test_bad_input_imports_nothing(repo, cli, given, cause):
    outcome = cli(repo, "import", stdin=given)
    assert (outcome.status, cause in outcome.err, (repo.root / "records").exists()) == (2, True, False)


def findings(outcome):
    return {(one["code"], one["severity"], one["path"]) for one in outcome.json["findings"]}


def test_doctor_fails_on_faults(repo, cli):
    repo.write(
        {
            "src/db.py": "",
            "records/dead.md": record(paths="[lib/db.py, 'src/*.go', 'src/*.py']"),
            "records/chain.md": record(paths="src", superseded_by="ADR-9"),
            "records/one.md": record(paths="src", id="ADR-1"),
            "records/two.md": record(paths="src", id="ADR-1"),
            "records/broken.md": "---\npaths: [\n---\n",
            "records/rule.md": record(tools="refund", when="args.amount >", effect="deny"),
        }
    )
    assert findings(cli(repo, "doctor", "--json")) == {
        ("dead_path", "error", "lib/db.py"),
        ("dead_path", "error", "src/*.go"),
        ("broken_successor", "error", "records/chain.md"),
        ("duplicate_id", "error", "records/one.md"),
        ("unreadable", "error", "records/broken.md"),
        ("invalid_rule", "error", "records/rule.md"),
    }
    outcome = cli(repo, "doctor")
    assert (outcome.status, "Did you mean src/db.py?" in outcome.out) == (1, True)


def test_doctor_passes_with_advice(repo, cli):
    code = "".join(f"value_{number} = compute({number})\n" for number in range(9))
    repo.commit(
        "Start",
        {"src/old.py": code, "src/busy.py": "", "src/shaky.py": "", "src/gone.py": "", "queue.py": ""},
    )
    for number in range(2):
        repo.revert(repo.commit("Try", {"src/shaky.py": f"result = attempt_the_write({number})\n"}))
    repo.commit("Move", {"src/old.py": None, "src/new.py": code, "src/gone.py": None})
    repo.write({f"records/{number}-x.md": record(body="See src/busy.py.") for number in range(6)})
    repo.write(
        {
            "records/moved.md": record(paths="src/old.py", body="See src/gone.py."),
            "records/0-alone.md": record("One queue", pahts="x"),
            "records/list.yaml": "",
        }
    )
    outcome = cli(repo, "doctor", "--json")
    assert {(code, path) for code, _, path in findings(outcome)} == {
        ("moved_path", "src/old.py"),
        ("dead_mention", "src/gone.py"),
        ("capped", "src/busy.py"),
        ("often_reverted", "src/shaky.py"),
        ("unlinked", "records/0-alone.md"),
        ("doubtful_field", "records/0-alone.md"),
        ("duplicate_number", "records/0-alone.md"),
        ("not_read", "records/list.yaml"),
    }
    assert outcome.status == 0
    assert "Perhaps `paths: [queue.py]`" in outcome.out


def test_doctor_names_what_looks_like_a_record_and_is_not_read(repo, cli):
    skipped = ["records/index.md", "docs/adr/0002-report-template.md", "docs/adr/0003-x.txt"]
    expected = ["records/README.md", "docs/adr/template.md", "docs/adr/0001-x.pdf", "docs/adr/0004-old.txt"]
    repo.write(
        dict.fromkeys(expected, "# X")
        | dict.fromkeys(
            [*skipped, "docs/adr/0001-x.md", "ab-test/adr/1.md", "mine/x.md"], record(paths="docs")
        )
        | {
            ".gitignore": "mine/",
            "contextgate.toml": '[records]\ninclude = ["mine/"]\nexclude = ["**/*old*"]',
        }
    )
    assert findings(cli(repo, "doctor", "--json")) == {
        ("not_read", "warning", path) for path in (*skipped, "ab-test/adr/", "mine/")
    }


def test_new_warns_of_a_rule_that_would_refuse_every_call(repo, cli):
    rule = ("--kind", "rule", "--tool", "refund", "--effect", "deny", "--when")
    assert "does not compile" in cli(repo, "new", "Broken", *rule, "args.amount >").err
    assert cli(repo, "new", "Sound", *rule, "args.amount > 5").err == ""


def test_records_counts_the_links_that_bind(repo, cli):
    records = {"records/a.md": record(paths="src"), "records/b.md": record(paths="src", status="proposed")}
    repo.commit("Code", {"src/db.py": ""})
    repo.commit("Records", records)
    assert [row.split()[3:5] for row in cli(repo, "records").out.splitlines()] == [
        ["LINKS", "BINDING"],
        ["1", "1"],
        ["1", "0"],
    ]


def test_doctor_says_that_a_dead_path_is_in_the_configuration(repo, cli):
    repo.write({"records/a.md": record(id="ADR-1"), "contextgate.toml": '[links]\nADR-1 = ["gone.py"]\n'})
    assert "dead_path: [links] gives ADR-1 the path gone.py, which" in cli(repo, "doctor").out
