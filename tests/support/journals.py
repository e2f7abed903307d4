"""Journals for tests."""

import pytest


@pytest.fixture
def database_url(tmp_path):
    """The URL of an empty journal."""
    return f"sqlite:///{tmp_path / 'journal.db'}"
