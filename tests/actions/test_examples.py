import subprocess
import sys

import pytest

from benchmarks.soak import __main__ as soak

pytestmark = pytest.mark.slow


def test_the_refund_example_refunds_each_order_once(request):
    output = subprocess.check_output(
        [sys.executable, request.config.rootpath / "examples/refund.py"], text=True
    )
    assert output.count("refunds made: 1\n") == 5
    assert "RemoteDisconnected" in output
    assert "PostconditionFailed" in output


def test_a_short_soak_passes_its_audit():
    assert (
        soak.main(
            ["--only=sqlite", "--actions=120", "--jobs=18", "--processes=4", "--faults=6", "--outages=1"]
        )
        == 0
    )
