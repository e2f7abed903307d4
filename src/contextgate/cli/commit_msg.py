"""The pre-commit hook: `contextgate check --staged`, with the commit message's file as the last argument."""

import sys

from contextgate.cli import main

if __name__ == "__main__":
    sys.exit(main(["check", "--staged", *sys.argv[1:-1], "--message-file", *sys.argv[1:][-1:]]))
