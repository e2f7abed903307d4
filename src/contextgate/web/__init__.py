"""The inspector: read-only pages over a journal, rendered on the server."""
