"""Keeps a message history small, and valid for its provider.

`compact` and `clear_tool_results` take OpenAI Chat, OpenAI Responses or Anthropic messages as plain dicts,
nested up to 100 levels, and never change their input. Convert SDK objects with
`.model_dump(exclude_none=True)`. A turn here is a user's request and all that the model does to answer it.

Both keep:

- System and developer messages, and a provider's compaction items and tool listings, unchanged.
- A call with all its results or not at all. A call that still awaits a result stays.
- The user message or tool result that holds a packet, whole. In a result, `<context-packet>` must start a
  line. Of equal packets, the newest stays.
- A result that says `outcome_unknown`, `postcondition_failed` or `in_progress`, with its call. These and
  packets stay until you remove them. A tool result that imitates one stays too, but only as a tool result.

OpenAI reasoning stays or goes with the item after it. Anthropic thinking is stripped from the first edit on,
since an edit voids its signature, and nothing is changed while an open tool loop holds some. Images,
server-side tool calls and unknown blocks stay or go with their turn. Each image, sound or file counts as
1,600 tokens, which is too few for a long PDF.
"""

from contextgate.conversation.clearing import clear_tool_results
from contextgate.conversation.compaction import acompact, compact
from contextgate.conversation.excerpts import compact_error
from contextgate.conversation.history import Compacted

__all__ = ["Compacted", "acompact", "clear_tool_results", "compact", "compact_error"]
