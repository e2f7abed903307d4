"""Builds packets on request with whichever contextgate is on its path: a line of JSON in, and one out."""

import json
import sys
import time

import contextgate


def main() -> None:
    print(json.dumps(contextgate.__file__), flush=True)
    with contextgate.Project() as project:
        for line in sys.stdin:
            answers = []
            for paths in json.loads(line):
                start = time.perf_counter()
                packet = project.packet("T-1", paths)
                packet.render()
                answers.append((time.perf_counter() - start, packet.tokens / packet.token_budget, packet.id))
            print(json.dumps(answers), flush=True)


if __name__ == "__main__":
    main()
