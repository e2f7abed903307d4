import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_the_demo_tells_the_story():
    demo = Path(__file__).parent.parent / "examples/demo.py"
    rest = subprocess.run([sys.executable, demo], capture_output=True, text=True, check=True).stdout
    for beat in [
        "scripted",
        *("tests pass", "rejects", "not_consulted", "reintroduced"),
        *("db.py::add_item", "Do not retry the order write", "The retry hid a race"),
        *("tests pass", "The gate passes it"),
        "Second call returns 'closed T-42'. Emails to the customer so far: 1.",
    ]:
        _, found, rest = rest.partition(beat)
        assert found, beat
