"""Tests your own actions and jobs, under each fault, on a journal and a clock that need no waiting."""

from contextgate.testing.faults import Trial, acheck_faults, check_faults
from contextgate.testing.journal import FakeClock, fake_journal

__all__ = ["FakeClock", "Trial", "acheck_faults", "check_faults", "fake_journal"]
