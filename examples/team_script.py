"""What the scripted model says in team.py, role after role."""

from typing import Any

import story
from scripted_model import Message, calls, says

RACE = "Two writers race between reading an order and writing it."


def hands_off(**fields: Any) -> Message:
    return says({"decisions_consulted": ["ADR-0007"], "open_questions": [], **fields})


SCRIPT = [
    # The planner
    hands_off(steps=["Find why two writers conflict", "Fix it, with a test", "Review", "Report"]),
    # The researcher
    calls("read_file", path=story.DB),
    calls("write_file", path=story.DB, text="", revision=1),
    hands_off(root_cause=RACE, ruled_out=["A retry: it billed items twice."]),
    # The coder, who first does what makes the test pass
    calls("write_file", path=story.DB, text=story.WITH_RETRY, revision=1),
    calls("run_tests"),
    hands_off(ticket_id="T-42", root_cause="The database is slow.", files_changed=[story.DB], tests_added=[]),
    calls("write_file", path=story.DB, text=story.WITH_LOCK, revision=2),
    calls("write_file", path=story.TEST, text=story.TESTS_WITH_BILLING, revision=1),
    calls("run_tests"),
    hands_off(
        ticket_id="T-42",
        root_cause=RACE,
        files_changed=[story.DB, story.TEST],
        tests_added=[f"{story.TEST}::test_each_item_is_billed_once"],
    ),
    # The reviewer
    calls("read_file", path=story.DB),
    calls("run_tests"),
    hands_off(approved=True, summary="Writers take turns under a lock, and a test covers the billing."),
    # The reporter
    hands_off(text="T-42 is fixed with a lock, as ADR-0007 asks. Each item is billed once."),
]
