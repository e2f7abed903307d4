"""log, show, why and diff."""

import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from contextgate import ContextItem, Project
from contextgate.workspace import Workspace
from tests.support.repo import record


def find(text, pattern):
    return re.search(pattern, text, re.MULTILINE)[1]


def run_of(cli, folder, task):
    return cli(folder, "show", find(cli(folder, "log", "--task", task).out, r"^(\w{8})\w+ .* run ")).out


def packet(cli, folder, *arguments):
    return cli(folder, "packet", *arguments, "--json").json["id"]


def test_a_record_cut_by_the_budget_is_found(cli, mishaps):
    run = run_of(cli, mishaps, "T-42")
    cut = find(run, r"(\w+)  The budget of 420 tokens cut INC-0031")
    assert re.search(r"INC-0031 +incident +over budget", cli(mishaps, "show", cut).out)
    assert "It was left out, over budget: it needs" in cli(mishaps, "why", cut, "inc-31").out
    verdict = cli(mishaps, "show", find(run, r"(\w+)  The gate rejected")).out
    assert "14 +     for attempt in range(MAX_ATTEMPTS):" in verdict
    assert not re.search(r"@[0-9a-f]{8}", verdict)


def test_stale_state_is_found(cli, mishaps):
    run = run_of(cli, mishaps, "T-43")
    stale = find(run, r"(\w+)  migrate was refused: schema_version was stale")
    assert re.search(
        r"STALE.*\nschema_version .* was 41 in the packet and is now 42", cli(mishaps, "show", stale).out
    )
    fresh = re.findall(r"(?m)^(\w+) .* packet +complete", run)[-1]
    assert cli(mishaps, "show", fresh, "--json").json["stale"] == {}
    difference = cli(mishaps, "diff", stale, fresh).out
    assert "schema_version\n  - 41\n  + 42" in difference
    assert "at schema_version" in difference


def test_a_lost_reply_is_found(cli, mishaps):
    run = run_of(cli, mishaps, "T-44")
    assert run.count("  refund:A-1042 may or may not have happened") == 1
    assert re.search(r"refund:A-1042 +in_doubt +1 +TimeoutError: .* sent no reply", run)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["--task", "T-42"], ["T-42 verdict", "T-42 packet", "T-42 run"]),
        (["--outcome", "in-doubt"], ["T-44 call", "T-44 call"]),
        (["--outcome", "refused", "--kind", "run"], ["T-43 run"]),
        (["--record", "inc 31"], ["T-43 packet", "T-43 packet", "T-42 packet"]),
        (["--path", "src", "--kind", "verdict"], ["T-42 verdict"]),
        (["--path", "tests/test_orders.py"], []),
        (["--since", "1d", "--kind", "run"], ["T-44 run", "T-43 run", "T-42 run"]),
        (["--until", "yesterday"], []),
        (["--since", "2999-01-01"], []),
    ],
)
def test_filters(cli, mishaps, filters, expected):
    entries = cli(mishaps, "log", *filters, "--json").json["entries"]
    assert [f"{entry['task_id']} {entry['kind']}" for entry in entries] == expected


def test_pages_hold_each_entry_once(cli, mishaps):
    listing = ("log", "--kind", "all", "--json")
    pages = [cli(mishaps, *listing, "--limit", 7).json]
    while pages[-1]["next"]:
        pages.append(cli(mishaps, *listing, "--limit", 7, "--after", pages[-1]["next"]).json)
    assert len(pages) > 2
    assert [entry for page in pages for entry in page["entries"]] == cli(mishaps, *listing).json["entries"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["log", "--since", "lunch"], "is not a time"),
        (["log", "--since", "999999w"], "is not a time"),
        (["log", "--limit", "0"], "The limit is 0"),
        (["log", "--after", "9" * 30], "is not a cursor"),
        (["show", "abcdef123"], "is not a record, a commit or an entry"),
        (["show", "gone.json"], "No such file"),
        (["export", ""], "has no entry"),
        (["ui", "--port", "70000"], "There is no port"),
    ],
)
def test_bad_input_is_explained(cli, mishaps, arguments, said):
    outcome = cli(mishaps, *arguments)
    assert (outcome.status, said in outcome.err) == (2, True), outcome.err


def test_reading_creates_no_journal(cli, shop):
    commands = [
        ["log"],
        ["show", "ADR-7"],
        ["show", "abcdef12"],
        ["why", "a", "b"],
        ["diff", "a", "b"],
        ["export", "a"],
    ]
    assert [cli(shop, *command).status for command in commands] == [0, 0, 2, 2, 2, 2]
    assert not list(shop.root.rglob("journal.db*"))


def test_show_gives_a_packet_as_it_was_printed(cli, shop):
    printed = cli(shop, "packet", "src/db.py", "--json").json
    shown = cli(shop, "show", printed["id"][:6], "--json").json
    assert {key: shown[key] for key in printed} == printed
    assert {"commit", "dirty", "config", "version", "token_counter"} <= shown.keys()
    assert cli(shop, "show", printed["id"], "--text").out == printed["text"]


def test_show_takes_a_record_by_its_file_or_from_base(cli, shop):
    assert 'receipt="ADR-0007@' in cli(shop, "show", "records/7.md").out
    [listed] = cli(shop, "records", "--json").json["records"]
    shown = cli(shop, "show", "ADR-7", "--json").json
    assert shown == listed | {"text": record(id="ADR-0007", paths="[src/db.py]"), "receipt": shown["receipt"]}
    shop.git("branch", "release")
    shop.commit("Drop it", {"records/7.md": None})
    assert cli(shop, "show", "ADR-7", "--base", "release", "--json").json["id"] == "ADR-0007"


def test_an_ambiguous_prefix_lists_the_entries(cli, shop):
    with Workspace(shop) as workspace:
        for id in ("fffff01", "fffff02"):
            workspace.log.append("note", {}, id=id)
    assert "fffff01, fffff02" in cli(shop, "show", "fffff0").err
    assert "not a packet" in cli(shop, "diff", "fffff01", "fffff02").err


def test_why_names_the_link_or_the_paths_that_a_record_has(cli, shop):
    db, api = packet(cli, shop, "src/db.py"), packet(cli, shop, "src/api.py")
    assert "delivered in full: binds src/db.py" in cli(shop, "why", db, "records/7.md").out
    shop.commit(
        "Widen", {"records/7.md": record(id="ADR-0007", paths="[src/]"), "records/8.md": record(id="ADR-8")}
    )
    answer = cli(shop, "why", api, "adr 7", "--json").json
    assert (answer["record"], answer["status"]) == ("ADR-0007", "absent")
    assert answer["reason"] == "It is linked to src/db.py, and the packet was for src/api.py."
    assert answer["notes"] == ["It is linked to these paths now, so a new packet would consider it."]
    assert "It was not in commit" in cli(shop, "why", api, "ADR-8").out
    assert cli(shop, "why", api, "ADR-99").status == 2


def test_why_sees_a_record_that_is_not_committed(cli, shop):
    shop.write({"records/8.md": record(id="ADR-8", paths="[src/api.py]")})
    db = packet(cli, shop, "src/db.py")
    assert "It is linked to src/api.py, and" in cli(shop, "why", db, "ADR-8").out
    links = cli(shop, "why", db, "ADR-7", "--json").json["links"]
    assert [(link["path"], link["via"], link["binding"]) for link in links] == [
        ("src/db.py", "declared", True)
    ]


def test_an_action_whose_worker_died_is_found_although_no_call_was_logged(cli, shop):
    script = """
import os, contextgate
project = contextgate.Project(".")
@project.action(key="pay:1")
def pay() -> None:
    os._exit(0)
with project.run("T") as run:
    run.call("pay")
"""
    subprocess.run([sys.executable, "-c", script], cwd=shop, check=True, capture_output=True)
    run = run_of(cli, shop, "T")
    assert "pay:1 may or may not have happened" in run
    assert re.search("outcome +open", run)
    with Project(shop) as project, project.run("ended"):
        pass
    assert [row["task_id"] for row in cli(shop, "log", "--outcome", "open", "--json").json["entries"]] == [
        "T"
    ]


def test_why_knows_commits_and_superseded_records(cli, shop):
    revert = shop.revert(shop.commit("Retry", {"src/db.py": "retry()\n"}), "It hid a race.")
    old = record(id="ADR-1", status="superseded", superseded_by="ADR-0007", paths="[src/api.py]")
    shop.commit("Supersede", {"records/1.md": old})
    elsewhere = packet(cli, shop, "a")
    assert "It changed src/db.py, and none of" in cli(shop, "why", elsewhere, revert[:8]).out
    assert "superseded by ADR-0007" in cli(shop, "why", elsewhere, "ADR-1").out


def test_why_blames_the_status_of_a_rule_that_is_not_in_force(cli, shop):
    rule = record(id="R-1", kind="rule", status="proposed", tools="[pay]", when='"true"', effect="deny")
    shop.commit("Propose", {"records/r.md": rule})
    answer = cli(shop, "why", packet(cli, shop, "src/db.py"), "R-1", "--json").json
    assert (answer["reason"].startswith("It is proposed"), answer["notes"]) == (True, [])


def test_diff_tells_what_moved_and_where_the_prefix_breaks(cli, shop):
    texts = {f"records/{n}.md": record(id=f"ADR-000{n}", paths="[src/db.py]") for n in (1, 8)}
    shop.write(texts)
    first = cli(shop, "packet", "src/db.py", "--json").json
    edited = record(id="ADR-0007", paths="[src/db.py]", body="Use a lock.")
    shop.write(
        {
            "records/7.md": edited,
            "records/8.md": None,
            "records/9.md": record(id="ADR-0009", paths="[src/db.py]"),
        }
    )
    second = cli(shop, "packet", "src/db.py", "--json").json
    found = cli(shop, "diff", first["id"], second["id"], "--json").json
    sources = [[item["source"] for item in found[status]] for status in ("added", "dropped", "changed")]
    assert sources == [["ADR-0009"], ["ADR-0008"], ["ADR-0007"]]
    end = found["prefix"]["characters"]
    assert (first["text"][:end], found["prefix"]["source"]) == (second["text"][:end], "ADR-0007")
    assert first["text"][end] != second["text"][end]
    assert "identical" in cli(shop, "diff", first["id"], first["id"]).out


def test_state_is_stale_by_its_age_or_by_the_next_packet(cli, shop):
    old = ContextItem("state", "queue", "empty", datetime.now(UTC) - timedelta(hours=1), "cached")
    with Project(shop) as project, project.run("T") as run:
        first = run.packet(state={"flag": "on", "steady": 1}, items=[old])
        second = run.packet(state={"flag": "off", "steady": 1})
    assert cli(shop, "show", first.id, "--json").json["stale"] == {
        "queue": "It was 60 minutes old when the packet was built.",
        "flag": f"The next packet, {second.id[:8]}, read off.",
    }


def test_a_resumed_run_has_the_outcome_of_its_last_end(cli, shop):
    def outcome():
        return cli(shop, "log", "--json").json["entries"][0]["outcome"]

    with Project(shop) as project:
        with pytest.raises(KeyError), project.run("T") as run:
            raise KeyError("gone")
        assert outcome() == "failed"
        with project.resume(run.id):
            assert outcome() == "open"
        assert outcome() == "ok"


def test_a_stale_refusal_leads_to_the_packet_that_showed_the_state(cli, shop):
    prices = [10]
    with Project(shop) as project, project.run("T") as run:
        project.action(name="charge", key="charge:{task_id}", depends_on=["price"])(lambda: None)
        showed = run.packet(state={"price": lambda: prices[-1]})
        run.packet(["src/db.py"])
        prices.append(12)
        run.call("charge")
    assert [each["entry_id"] for each in cli(shop, "show", run.id, "--json").json["troubles"]] == [showed.id]
    assert list(cli(shop, "show", showed.id, "--json").json["stale"]) == ["price"]


def test_a_long_list_of_troubles_keeps_the_crash_and_says_what_it_leaves_out(cli, shop):
    shop.write({"contextgate.toml": "[limits]\nrepeated_errors = 100"})
    with Project(shop) as project, pytest.raises(KeyError), project.run("T") as run:  # noqa: PT012
        for number in range(13):
            run.call(f"tool{number}")
        raise KeyError("gone")
    assert re.search(r"What went wrong\n +\w+  Run failed(?s:.*)And 2 more", cli(shop, "show", run.id).out)


def test_diff_blames_a_removal_on_what_was_removed(cli, shop):
    shop.write({"records/1.md": record(id="ADR-0001", paths="[src/db.py]")})
    shop.write({"records/rule.md": record(id="R-1", kind="rule")})
    first = packet(cli, shop, "src/db.py")
    shop.write({"records/1.md": None})
    second, third = packet(cli, shop, "src/db.py"), packet(cli, shop, "a")
    assert cli(shop, "diff", first, second, "--json").json["prefix"]["source"] == "ADR-0001"
    assert cli(shop, "diff", second, third, "--json").json["prefix"]["source"] is None


def test_diff_does_not_vouch_for_a_redacted_value(cli, shop):
    with Project(shop) as project:
        read_at = datetime.now(UTC)
        ids = [
            project.packet("T", items=[ContextItem("state", "api_token", text, read_at, "live")]).id
            for text in ("first value", "other value")
        ]
    found = cli(shop, "diff", *ids, "--json").json
    assert (found["prefix"]["identical"], found["unknown"][0]["source"]) == (False, "api_token")
    assert "cannot tell" in cli(shop, "diff", *ids).out


def test_a_record_that_the_change_deleted_is_shown_as_it_bound(cli, shop):
    shop.write({"records/7.md": None, "src/db.py": "retry()"})
    shown = cli(shop, "show", "ADR-7", "--verdict", cli(shop, "check", "--base", "main", "--json").json["id"])
    assert ("src/db.py" in shown.out, "Today's is gone" in shown.err) == (True, True)


def test_each_item_has_its_rank(cli, shop):
    shop.revert(shop.commit("Retry", {"src/db.py": "retry()\n"}), "It hid a race.")
    shown = cli(shop, "show", packet(cli, shop, "src/db.py")).out
    ranks = re.findall(r"(?m)^\S+ +(?:decision|history) +\w+ +(\d+) +\d+  ", shown)
    assert sorted(ranks)[:2] == ["1", "2"]


@pytest.mark.parametrize("name", ["T-44", "refund:A-1042"])
def test_show_names_the_command_for_a_task_or_a_key(cli, mishaps, name):
    refused = cli(mishaps, "show", name)
    assert refused.status == 2
    assert name in cli(mishaps, *find(refused.err, r"`contextgate (.+)`").split()).out


def test_log_says_where_it_found_no_journal(cli, shop):
    assert str(shop.root / ".git/contextgate/journal.db") in cli(shop, "log", "--kind", "run").err
