"""Temporal workers that share one PostgreSQL journal. Run it with `make fleet`."""
