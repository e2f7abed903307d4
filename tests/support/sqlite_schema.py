"""Prints the schema that the revisions give on SQLite. Keep it as `migrations/sqlite/REVISION.sql`."""

from sqlalchemy import create_engine

from contextgate.journal import revisions


def migrated() -> str:
    engine = create_engine("sqlite://")
    revisions.upgrade(engine.begin, "in memory")
    with engine.connect() as connection:
        query = "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%' ORDER BY type DESC, name"
        statements = list(connection.exec_driver_sql(query).scalars())
    engine.dispose()
    stamp = f"INSERT INTO {revisions.VERSION_TABLE} VALUES ('{revisions.known()[-1]}')"
    text = "".join(f"{statement};\n" for statement in (*statements, stamp)).replace(" \n", "\n")
    return f"-- Made by `python -m tests.support.sqlite_schema`.\n{text}"


if __name__ == "__main__":
    print(migrated(), end="")
