import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


def run_agent_loop(**environment):
    command = [sys.executable, EXAMPLES / "agent_loop.py"]
    return subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()


def test_the_agent_corrects_a_bad_call_and_refunds_once():
    said = run_agent_loop()
    assert "Did you mean `order_id`?" in said[0]
    assert said[2:] == [
        "refund: Refunded 40.",
        "refund: Refunded 40. (replayed)",
        "Order A-1 is refunded.",
        "{'A-1': {'paid': 40, 'refunded': 40}}",
    ]


def test_the_agent_can_be_aimed_at_another_model():
    from scripted_model import says, scripted

    with scripted([says("Hello.")], requests := []) as client:
        settings = {"OPENAI_BASE_URL": str(client.base_url), "OPENAI_API_KEY": "key", "OPENAI_MODEL": "mine"}
        assert run_agent_loop(**settings, NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")[0] == "Hello."
    assert requests[0]["model"] == "mine"


def test_the_team_fixes_the_flaky_test_for_the_right_reason(tmp_path, capsys):
    import story
    import team

    with team.scripted(team.SCRIPT, requests := []) as client:
        report = team.fix(client, tmp_path)
    said = capsys.readouterr().out
    assert "researcher: write_file: error[not_permitted]" in said
    assert said.index("coder: run_tests: They pass.") < said.index("reintroduced")
    assert (tmp_path / story.DB).read_text() == story.WITH_LOCK
    assert (tmp_path / story.TEST).read_text() == story.TESTS_WITH_BILLING
    assert "reviewer: run_tests: They pass." in said
    assert report.decisions_consulted == ["ADR-0007"]
    assert all("Do not retry the order write" in each["messages"][0]["content"] for each in requests)
    assert [message["role"] for message in requests[-1]["messages"]] == ["system", "user"]
