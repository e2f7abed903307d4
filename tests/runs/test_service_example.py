"""The example service, as two real workers on PostgreSQL."""

import sys

import pytest

from contextgate import Project
from examples.service.__main__ import main

pytestmark = pytest.mark.slow

# As between containers, neither worker can tell that the other has died.
IN_A_CONTAINER = (
    "import contextgate.actions.owners as owners, uvicorn; owners.is_gone = lambda _: False; uvicorn.main()"
)
SORRY = "We could not finish this. A colleague will write to you."


def test_each_ticket_is_answered_and_no_effect_is_repeated(postgres_url, capsys, tmp_path):
    main(postgres_url, [sys.executable, "-c", IN_A_CONTAINER])
    lines = capsys.readouterr().out.splitlines()
    assert [line.strip() for line in lines if line.startswith("    ")] == [
        "acme refunds A-1 40",
        "acme answers T-1 We have refunded 40. Your friends at Acme",
        "globex refunds A-1 40",
        "globex answers T-1 We have refunded 40.",
        "acme refunds A-2 15",
        "acme reversals A-2 15",
        f"acme answers T-2 {SORRY}",
        f"globex answers T-3 {SORRY}",
        "acme refunds A-3 400",
        "acme answers T-3 We have refunded 400. Your friends at Acme",
        "globex refunds A-4 20",
        "globex answers T-4 We have refunded 20.",
        "acme refunds A-5 60",
        "acme replacements A-5",
        "acme answers T-5 We have refunded 60. Your friends at Acme",
    ]
    assert {"  globex grants it (404)", "  acme grants it (200)"} < set(lines)
    with Project(tmp_path, postgres_url) as project:
        assert not project.waiting()
