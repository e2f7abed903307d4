"""Adds the decisions on standard input to the current folder with agentlore's own commands."""

import json
import sys
from importlib.machinery import SourceFileLoader
from itertools import count
from types import ModuleType
from unittest.mock import patch

if __name__ == "__main__":
    agentlore = ModuleType("agentlore")
    SourceFileLoader("agentlore", sys.argv[1]).exec_module(agentlore)
    agentlore.main(["init"])
    # Left alone, each `add` would index all entries before it, and read them again to find a free id.
    ids = (f"dec-{number:04}" for number in count())
    with patch.multiple(agentlore, cmd_index=lambda _: 0, new_entry_id=lambda _: next(ids)):
        for title, body, anchor in json.load(sys.stdin):
            text = body.replace("## ", "### ")  # to agentlore, each second-level heading is an entry
            add = ["add", "--type", "decision", "--title", title, "--body", text, "--anchor"]
            # Its scan for secrets also reads the hashes that it makes of an anchor, and may object to one.
            if all(agentlore.main([*add, place]) for place in (anchor, "README.md")):
                sys.exit(f"agentlore refused {title!r}.")
    sys.exit(agentlore.main(["index"]) or agentlore.main(["compile"]))
