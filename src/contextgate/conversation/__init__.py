"""Keeps a message history small, and valid for its provider."""

from contextgate.conversation.clearing import clear_tool_results
from contextgate.conversation.compaction import acompact, compact
from contextgate.conversation.excerpts import compact_error
from contextgate.conversation.history import Compacted

__all__ = ["Compacted", "acompact", "clear_tool_results", "compact", "compact_error"]
