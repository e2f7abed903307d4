"""Runs the revisions on the connection that the journal hands over."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="contextgate_version")
with context.begin_transaction():
    context.run_migrations()
