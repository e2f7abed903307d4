"""A small repository with one binding record, and a short way to run the gate on it."""

import json

from tests.support.repo import Repo, record

DB = "src/orders/db.py"
ADR = "records/ADR-0007.md"
CODE = """\
def save(order):
    with connect() as connection:
        connection.execute(INSERT, order)
        connection.commit()
    return order.id
"""
LOCKED = CODE.replace("connect()", "lock(order), connect()")
RETRIED = CODE.replace("connection.commit()", "retry(connection.commit)")
CITED = "Fix the race\n\nDecisions-Consulted: ADR-0007"


def adr(**front):
    usual = {"id": "ADR-0007", "paths": f'[{DB}, "src/orders/writers/**"]', "forbid": r"['\bretry\b']"}
    return record(**{key: value for key, value in (usual | front).items() if value is not None})


def proposal(**fields):
    return {
        "ticket_id": "T-42",
        "root_cause": "Two writers race.",
        "files_changed": [DB],
        "tests_added": [],
        "decisions_consulted": ["ADR-0007"],
        "open_questions": [],
    } | fields


class Shop(Repo):
    """Starts on the branch `work`, level with `main`."""

    cli = None

    def on_main(self, message, files):
        """Let main move on, and leave this branch behind."""
        self.git("checkout", "--quiet", "main")
        commit = self.commit(message, files)
        self.git("checkout", "--quiet", "work")
        return commit

    def given(self, files, message="Set the scene"):
        """Commit to main, and start the branch from there."""
        commit = self.commit(message, files)
        self.git("branch", "--force", "main")
        return commit

    def run(self, *arguments, **options):
        return self.cli(self.root, *arguments, **options)

    def check(self, *arguments, **fields):
        """The verdict as JSON. Keyword arguments make a proposal of it."""
        given = ["-"] if fields else []
        outcome = self.run("check", *given, "--json", *arguments, stdin=json.dumps(proposal(**fields)))
        assert outcome.status in (0, 1), outcome.err
        assert outcome.json["passed"] is (outcome.status == 0)
        return outcome.json

    def errors(self, *arguments, **fields):
        findings = self.check(*arguments, **fields)["findings"]
        return sorted({finding["code"] for finding in findings if finding["severity"] == "error"})

    def cannot_tell(self, *arguments, **options):
        outcome = self.run("check", *arguments, **options)
        assert outcome.status == 2, outcome.out
        return outcome.err

    def receipt(self, reference="ADR-0007"):
        return self.run("show", reference, "--json").json["receipt"]

    def clone(self, folder, *options):
        self.git("clone", "--quiet", *options, self.root.as_uri(), folder)
        clone = Shop(folder.resolve())
        clone.cli = self.cli
        return clone


def findings(verdict, code):
    return [finding for finding in verdict["findings"] if finding["code"] == code]
