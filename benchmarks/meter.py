"""Runs a command, and writes its seconds and peak memory as the last line of standard error.

It is a process of its own because a child's peak starts from the memory of whoever started it.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    seconds = time.perf_counter() - start
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\n{seconds} {peak_bytes}", file=sys.stderr)
    sys.exit(os.waitstatus_to_exitcode(status))
