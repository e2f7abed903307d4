"""Real processes for tests. They are forked, which is quick and lets them run closures."""

import os
import signal
import traceback


class Child:
    """Runs `function` in a forked process, which is killed at the end of the block if it is still there."""

    def __init__(self, function):
        self.pid = os.fork()
        if self.pid == 0:
            try:
                function()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        self._status = None

    def wait(self):
        """The exit status, or minus the signal that ended it."""
        if self._status is None:
            self._status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self._status

    def wait_until_stopped(self):
        assert os.WIFSTOPPED(os.waitpid(self.pid, os.WUNTRACED)[1])

    def resume(self):
        os.kill(self.pid, signal.SIGCONT)

    def kill(self):
        if self._status is None:
            os.kill(self.pid, signal.SIGKILL)
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def stop():
    os.kill(os.getpid(), signal.SIGSTOP)


def all_at_once(count, function):
    """Run `function(number)` in so many processes that start together. Gives their exit statuses."""
    gate, opener = os.pipe()

    def when_open(number):
        os.close(opener)
        os.read(gate, 1)
        function(number)

    children = [Child(lambda number=number: when_open(number)) for number in range(count)]
    os.close(opener)
    os.close(gate)
    try:
        return [child.wait() for child in children]
    finally:
        for child in children:
            child.kill()
