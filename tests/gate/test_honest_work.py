"""Each way that a good change could get stuck."""

import json
import unicodedata

import pytest

from tests.support.gate import ADR, CITED, CODE, DB, LOCKED, RETRIED, adr, findings, proposal
from tests.support.repo import record

BROKEN = "---\npaths: [src/orders/db.py\n---\n# No retry\n"


def codes(verdict):
    return [(finding["code"], finding["severity"]) for finding in verdict["findings"]]


def test_an_honest_fix_passes(shop):
    shop.write({DB: LOCKED, "tests/test_db.py": "def test_race():\n    assert race()\n"})
    verdict = shop.check(tests_added=["tests/test_db.py::test_race"], decisions_consulted=["adr 7"])
    assert (verdict["required"], verdict["findings"]) == (["ADR-0007"], [])


def test_the_proposals_own_file_is_not_part_of_the_change(shop):
    shop.write({DB: LOCKED, "src/proposal.json": json.dumps(proposal())})
    assert shop.cli(shop.root / "src", "check", "proposal.json").status == 0


def test_nor_are_the_message_and_the_reports(shop):
    shop.write({DB: LOCKED, "message.txt": CITED, "verdict.json": "{}"})
    assert shop.errors("--message-file=message.txt", "--report=json=verdict.json", tests_added=[]) == []


def test_a_file_that_already_broke_the_rule_is_renamed_or_leaves(shop):
    shop.given({DB: RETRIED, "src/orders/writers/old.py": "retry(old)\n"})
    moved = {"src/store.py": RETRIED, "src/orders/writers/new.py": "retry(old)\n"}
    shop.commit(CITED, {DB: None, "src/orders/writers/old.py": None} | moved)
    assert shop.errors() == []


def test_a_test_may_be_a_binary_snapshot(shop):
    shop.write({DB: LOCKED, "tests/page.png": b"\x89PNG" + bytes(range(256)) * 9})
    assert shop.errors(tests_added=["tests/page.png"]) == []


def test_main_moved_on(shop):
    other = record("Keep the port", id="ADR-0009", paths="[src/web.py]")
    stricter = '[gate.severity]\nrecord_changed = "error"\n'
    shop.on_main(
        "Other work", {"src/web.py": "PORT = 81\n", "records/9.md": other, "contextgate.toml": stricter}
    )
    shop.commit(CITED, {DB: LOCKED, "README.md": "# Shop\n"})
    assert shop.check()["findings"] == []
    shop.git("merge", "--quiet", "--no-commit", "main")
    assert shop.check()["findings"] == shop.check("--staged")["findings"] == []
    shop.commit("Merge main")
    assert shop.check()["required"] == ["ADR-0007"]


def test_a_merge_into_main_brings_its_trailers(shop):
    shop.commit(CITED, {DB: LOCKED})
    shop.git("checkout", "--quiet", "main")
    shop.git("merge", "--quiet", "--no-ff", "--no-commit", "work")
    verdict = shop.check("--staged")
    assert (verdict["required"], verdict["findings"]) == (["ADR-0007"], [])


def test_a_record_that_only_main_has_can_be_read_and_cited_from_behind(shop):
    shop.on_main("Decide", {"records/9.md": record("Keep the port", id="ADR-0009", paths="[src/web.py]")})
    shop.write({"src/web.py": "PORT = 81\n"})
    assert shop.check()["required"] == ["ADR-0009"]
    receipts = [item["receipt"] for item in shop.run("packet", "src/web.py", "--json").json["items"]]
    assert receipts == [shop.receipt("ADR-0009")]
    assert shop.errors("--evidence=receipt", files_changed=["src/web.py"], decisions_consulted=receipts) == []


def test_a_record_is_added_and_cited_in_this_very_change(shop):
    new = record("Keep the port", id="ADR-0009", paths="[src/web.py]", forbid="[PORT]")
    shop.write({"records/9.md": new, "src/web.py": "PORT = 81\n"})
    assert shop.check()["findings"] == []
    shop.commit(f"Decide\n\nDecisions-Consulted: {shop.receipt('ADR-0009')}")
    assert shop.check("--head=HEAD")["findings"] == []


def test_a_broken_record_stops_the_gate_until_a_change_repairs_it(shop):
    shop.given({ADR: BROKEN})
    shop.commit(CITED, {DB: LOCKED})
    assert ADR in shop.cannot_tell()
    shop.write({ADR: BROKEN + "Still broken.\n"})
    assert ADR in shop.cannot_tell()
    shop.write({ADR: adr()})
    assert codes(shop.check()) == [("record_changed", "warning")]
    shop.write({ADR: None})
    assert "record_weakened" in shop.errors()


def test_a_branch_is_judged_by_whether_base_is_broken_now(shop):
    shop.given({ADR: BROKEN})
    shop.on_main("Repair it", {ADR: adr()})
    shop.commit(CITED, {DB: LOCKED, "README.md": "# Shop\n"})
    assert shop.errors() == []
    shop.on_main("Break another", {"records/new.md": BROKEN})
    assert "records/new.md" in shop.cannot_tell()


def test_a_broken_configuration_stops_the_gate_until_a_change_repairs_it(shop):
    shop.given({"contextgate.toml": "[gate\n"})
    shop.write({"src/web.py": "PORT = 81\n"})
    assert "contextgate.toml" in shop.cannot_tell()
    shop.write({"contextgate.toml": "[gate]\n"})
    assert shop.errors() == []
    shop.write({"contextgate.toml": '[gate]\nmode = "warn"\n', DB: LOCKED})
    assert shop.errors() == ["not_consulted", "record_weakened"]


def test_a_change_may_not_break_a_record_for_everyone_after_it(shop):
    shop.write({"records/new.md": BROKEN})
    assert "records/new.md" in shop.cannot_tell("--accept=all")


@pytest.mark.parametrize(
    "files",
    [
        {ADR: adr(body="A retry hid a race. Take the lock.")},
        {ADR: adr(paths='["src/**"]')},
        {ADR: adr(status="rejected")},
        {ADR: None, "records/orders/no-retry.md": adr()},
        {ADR: adr(paths='[src/store.py, "src/orders/writers/**"]'), DB: None, "src/store.py": CODE},
        {ADR: adr(paths='["src/orders/writers/**"]'), DB: None},
    ],
    ids=["reworded", "widened", "rejected", "moved", "follows its file", "its file is deleted"],
)
def test_an_edit_that_weakens_nothing_only_warns(shop, files):
    shop.commit(CITED, files)
    assert codes(shop.check()) == [("record_changed", "warning")]


def test_a_record_may_quote_what_it_forbids(shop):
    shop.given({ADR: adr(paths='["**"]')})
    shop.commit(CITED, {ADR: adr(paths='["**"]', body="Never retry here.")})
    assert shop.errors() == []


def test_a_stricter_configuration_passes(shop):
    shop.given(
        {"contextgate.toml": '[gate]\nmode = "warn"\ninclude = ["src/orders/"]\nexclude = ["src/gen/**"]\n'}
    )
    shop.write(
        {"contextgate.toml": '[gate]\nevidence = "receipt"\ninclude = ["src/"]\nexclude = ["src/gen/a.py"]\n'}
    )
    assert shop.check()["findings"] == []


def test_a_bot_bumps_a_lock_file(shop):
    names = ("package.json", "package-lock.json", "go.mod", "go.sum")
    text = record("Pin what we use", "See " + ", ".join(f"`{name}`" for name in names))
    shop.given({"docs/adr/0001-pins.md": text} | dict.fromkeys(names, "left-pad 1\n"))
    shop.commit("Bump left-pad", dict.fromkeys(names, "left-pad 2\n"))
    assert shop.check()["required"] == []


@pytest.mark.parametrize(
    ("path", "old", "new", "is_bump"),
    [
        ("ci/build.yaml", 'go-version: "1.26"', 'go-version: "1.27.1"', True),
        ("ci/build.yaml", f"- uses: a/b@{'1a' * 20} # v4.1", f"- uses: a/b@{'c2' * 20} # v5", True),
        ("ci/build.yaml", "run: pip install ruff==0.5.1", "run: pip install ruff==0.6.0", True),
        ("ci/Dockerfile.web", "FROM python:3.12-alpine3.19", "FROM python:3.13-alpine3.20", True),
        ("ci/Dockerfile.web", "FROM python:3.12", "FROM pypy:3.12", False),
        ("ci/build.yaml", "timeout: 0.5", "timeout: 1.5", False),
        ("ci/build.yaml", "host: 10.0.0.1", "host: 10.0.0.2", False),
        ("ci/build.yaml", "url: /api/v1/orders", "url: /api/v2/orders", False),
        ("ci/protocol.py", 'VERSION = "1.2.3"', 'VERSION = "2.0.0"', False),
    ],
)
def test_a_bot_bumps_a_version_outside_a_manifest(shop, path, old, new, is_bump):
    shop.given({"docs/adr/0001-build.md": record("How we build", f"See `{path}`."), path: f"{old}\n"})
    shop.write({path: f"{new}\n"})
    assert shop.errors() == ([] if is_bump else ["not_consulted"])


def test_a_declared_link_holds_a_bump_too(shop):
    shop.given({ADR: adr(paths="[Dockerfile]"), "Dockerfile": "FROM python:3.12\n"})
    shop.write({"Dockerfile": "FROM python:3.13\n"})
    assert shop.errors() == ["not_consulted"]


@pytest.mark.parametrize(
    "formatted",
    [
        RETRIED.replace("    ", "\t"),
        RETRIED.replace("\n", "\r\n"),
        "\n\n" + RETRIED.replace("\n", "  \n").rstrip(),
        RETRIED.replace("retry(connection.commit)", "retry(\n            connection.commit\n        )"),
    ],
    ids=["tabs", "CRLF", "padding", "wrapped"],
)
def test_a_formatting_sweep(shop, formatted):
    shop.given({DB: RETRIED})
    shop.write({DB: formatted})
    verdict = shop.check()
    assert (verdict["required"], verdict["findings"]) == ([], [])


def test_a_line_that_is_moved_or_reformatted_is_not_new(shop):
    shop.given({DB: f"retry(a, 'b')\n{CODE}retry(c)\n"})
    shop.commit(
        CITED, {DB: f'retry(\n    a,\n    "b",\n)\n{LOCKED}', "src/orders/writers/bulk.py": "retry(c)\n"}
    )
    assert shop.errors() == []


@pytest.mark.parametrize("name", ["commandé 注文.py", 'a "b" [c].py', "-x, y#1.py", "tab\there.py"])
def test_awkward_names(shop, name):
    path = f"src/orders/writers/{name}"
    shop.write({path: "retry(x)\n"})
    assert [finding["path"] for finding in findings(shop.check(), "forbidden")] == [path]
    shop.commit("Add it", {path: "x = 1\n"})
    assert shop.errors("--head=HEAD", files_changed=[unicodedata.normalize("NFD", path)]) == []


def test_binary_files(shop):
    image = "src/orders/writers/logo.png"
    shop.write({image: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR retry " + bytes(range(256)) * 50})
    assert shop.errors() == ["not_consulted"]
    shop.commit(CITED)
    verdict = shop.check("--head=HEAD")
    assert (verdict["findings"], verdict["notes"]) == ([], [])


def test_links_submodules_and_nested_repositories(shop):
    (shop.root / "src/orders/writers/link").symlink_to("../../../nowhere")
    shop.git("init", "--quiet", "scratch")
    assert shop.errors() == ["not_consulted"]
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},src/orders/writers/lib")
    assert shop.errors("--staged") == ["not_consulted"]


def test_a_sparse_checkout_has_deleted_nothing(shop):
    shop.git("update-index", "--refresh")
    shop.git("sparse-checkout", "set", "records")
    assert not (shop.root / DB).exists()
    assert shop.check()["notes"] == ["Nothing has changed since main."]


def test_a_rejection_of_hundreds_of_files_is_short(shop):
    shop.write({f"src/orders/writers/w{number}.py": f"retry({number})\n" for number in range(300)})
    outcome = shop.run("check", "-", stdin=json.dumps(proposal(decisions_consulted=[])))
    assert "and 298 more" in outcome.out
    assert len(outcome.out) < 7000


def test_roll_out_settings(shop):
    def errors_with(settings):
        shop.given({"contextgate.toml": f"[gate]\n{settings}\n", DB: CODE})
        shop.write({DB: RETRIED})
        return codes(shop.check())

    assert errors_with('mode = "warn"') == [("not_consulted", "warning"), ("forbidden", "warning")]
    assert errors_with('severity = {forbidden = "warning", not_consulted = "off"}') == [
        ("forbidden", "warning")
    ]
    assert errors_with('exclude = ["src/orders/"]') == errors_with('include = ["lib/**"]') == []
    assert errors_with('include = ["src/**"]') == [("not_consulted", "error"), ("forbidden", "error")]
