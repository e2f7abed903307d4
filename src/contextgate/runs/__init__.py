"""A task in progress: its tools, role, rules, approvals and limits."""

from contextgate.runs.reply import Reply
from contextgate.runs.run import Run

__all__ = ["Reply", "Run"]
