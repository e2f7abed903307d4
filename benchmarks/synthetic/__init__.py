"""Seeded git repositories of any size, with records, renames and reverts."""
