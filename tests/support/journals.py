"""Journals for tests, on both databases."""

import importlib.util
import os
import secrets

import pytest

from examples.postgres import find_programs, throwaway_server


@pytest.fixture(scope="session")
def postgres():
    """One server for each test process. REQUIRE_ALL_TESTS=1 turns the skip into a failure."""
    if not (find_programs() and importlib.util.find_spec("psycopg")):
        stop = pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") == "1" else pytest.skip
        stop("PostgreSQL's programs or psycopg are not installed")
    with throwaway_server(fsync="off", max_connections=200) as server:
        yield server


def new_schema(postgres):
    """The name and the URL of an empty schema, which is much quicker to make than a database."""
    schema = f"journal_{secrets.token_hex(6)}"
    postgres.sql(f"CREATE SCHEMA {schema}")
    return schema, f"{postgres.url()}?options=-csearch_path={schema}&application_name={schema}"


def disconnect(postgres, schema):
    postgres.sql(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '{schema}'"
    )


@pytest.fixture
def postgres_url(postgres):
    schema, url = new_schema(postgres)
    yield url
    disconnect(postgres, schema)


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'journal.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """The URL of an empty journal. A test that takes it runs once on each database."""
    return request.getfixturevalue(f"{request.param}_url")
