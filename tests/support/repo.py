"""Real git repositories for tests."""

import subprocess
from pathlib import Path


class Repo:
    def __init__(self, root):
        self.root = Path(root)

    def __fspath__(self):
        return str(self.root)

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True)
        repo = cls(root.resolve())
        repo.git("init", "--quiet", "--initial-branch=main", "--template=")
        return repo

    def git(self, *arguments):
        command = ["git", "-c", "maintenance.auto=false", *map(str, arguments)]  # or each commit starts it
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Write text or bytes to each path; None deletes it."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, message, files=None):
        """Write the files, commit everything, and give the commit's id."""
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def revert(self, commit, reason=""):
        subject = self.git("log", "-1", "--format=%s", commit)
        self.git("revert", "--no-commit", commit)
        return self.commit(f'Revert "{subject}"\n\nThis reverts commit {commit}.\n\n{reason}')


def record(title="No retry around the order write", body="A retry hid a race between two writers.", **front):
    """The text of a record file. Values are written as given, and lists in flow style."""
    fields = {"status": "accepted", **front}
    header = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"---\n{header}---\n# {title}\n\n## Decision\n\n{body}\n"
