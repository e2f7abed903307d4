"""Adds the decisions on standard input to the current folder with agentlore's own commands."""

import json
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from unittest.mock import patch

if __name__ == "__main__":
    agentlore = ModuleType("agentlore")
    SourceFileLoader("agentlore", sys.argv[1]).exec_module(agentlore)
    agentlore.main(["init"])
    with patch.object(agentlore, "cmd_index", return_value=0):  # or each `add` would index all before it
        for title, body, anchor in json.load(sys.stdin):
            text = body.replace("## ", "### ")  # to agentlore, each second-level heading is an entry
            add = ["add", "--type", "decision", "--title", title, "--body", text, "--anchor"]
            # Its scan for secrets also reads the id and hashes that it makes, and may object to one.
            if all(agentlore.main([*add, place]) for place in (anchor, anchor, "README.md")):
                sys.exit(f"agentlore refused {title!r}.")
    sys.exit(agentlore.main(["index"]) or agentlore.main(["compile"]))
