"""Keeps a message history small, and valid for its provider."""

from contextgate.conversation.excerpts import compact_error

__all__ = ["compact_error"]
