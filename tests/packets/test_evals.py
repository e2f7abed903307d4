import pytest

from contextgate import Project
from tests.support.repo import record

CASES = """
- name: the order write
  paths: src/db.py
  include: [adr 7]
  exclude: [ADR-8]
- text: 'File "/ci/src/api.py", line 3'
  include: [ADR-8]
"""


@pytest.fixture
def shop(repo):
    files = {
        "src/db.py": "x = 1\n",
        "src/api.py": "y = 1\n",
        "records/7.md": record(id="ADR-0007", paths="[src/db.py]"),
        "records/8.md": record(id="ADR-0008", paths="[src/api.py]"),
        "contextgate-evals.yaml": CASES,
    }
    repo.commit("Start", files)
    return repo


def test_passing_cases_report_recall_and_tokens(shop, cli):
    outcome = cli(shop, "eval", "--json")
    assert (outcome.status, outcome.json["passed"], outcome.json["recall"]) == (0, True, 1)
    assert [(case["name"], case["found"]) for case in outcome.json["cases"]] == [
        ("the order write", 1),
        ("case 2", 1),
    ]
    assert all(case["tokens"] > 0 for case in outcome.json["cases"])


def test_a_miss_fails_on_the_command_line_and_in_python(shop, cli):
    shop.write({"records/7.md": record(id="ADR-0007"), "records/8.md": record(id="ADR-0008", paths="[src]")})
    outcome = cli(shop, "eval")
    assert outcome.status == 1
    assert "ADR-0007 is missing: it is linked to none of the paths" in outcome.out
    assert "ADR-0008 is delivered: binds src/db.py" in outcome.out
    assert "1 of 2 cases pass. Recall is 50%." in outcome.out
    with Project(shop) as project:
        result = project.evaluate()
    assert (bool(result), result.passed, f"{result}\n") == (False, False, outcome.out)


@pytest.mark.parametrize(
    ("case", "status", "said"),
    [
        ("- {paths: src/db.py, include: ADR-7, budget: 20}", 1, "Use a budget of at least"),
        ("- {paths: src/db.py, exclude: ADR-99}", 1, "ADR-99"),
        ("- {paths: src/db.py}", 2, "cannot fail"),
        ("- {path: src/db.py}", 2, "Did you mean `paths`?"),
        ("- {include: ADR-7, budget: lots}", 2, "`budget` is 'lots'"),
        ("cases: []", 2, "not a list of cases"),
        ("# none yet", 2, "holds no cases"),
        ("- [", 2, "not valid YAML"),
    ],
)
def test_a_case_that_proves_nothing_does_not_pass(shop, cli, case, status, said):
    shop.write({"other.yaml": case})
    outcome = cli(shop, "eval", "other.yaml")
    assert outcome.status == status
    assert said in outcome.out + outcome.err


def test_a_logged_packet_becomes_a_case_once_and_comments_stay(shop, cli):
    shop.write({"contextgate-evals.yaml": "# Ours."})
    packet = cli(shop, "packet", "src/db.py", "--json").json
    for _ in range(2):
        assert cli(shop, "eval", "--add", packet["id"][:6]).status == 0
    assert (shop.root / "contextgate-evals.yaml").read_text().startswith("# Ours.\n- name:")
    assert [case["found"] for case in cli(shop, "eval", "--json").json["cases"]] == [1]
    shop.write({"records/7.md": record(id="ADR-0007")})
    assert cli(shop, "eval").status == 1
