"""Record files and git history, and the links from them to paths."""

from contextgate.records.index import Index

__all__ = ["Index"]
