"""Invents a project and its past, one commit at a time.

The code grows with the records, so a path has about as many records in a large project as in a small one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from benchmarks.synthetic.text import NOUNS, VERBS, Writer

MODULES_PER_PACKAGE = 10
RECORDS_PER_PACKAGE = 20
REVERT_EVERY = 100
RENAME_EVERY = 40


class Commit(NamedTuple):
    message: str
    files: dict[str, str | None]  # None deletes the file
    reverts_parent: bool = False


@dataclass
class Module:
    path: str
    functions: list[str]
    records: list[str] = field(default_factory=list)  # the ids of those that declare or mention it

    @property
    def text(self) -> str:
        return "\n\n".join(self.functions)


class Decision(NamedTuple):
    title: str
    body: str
    about: Module | str | None  # a module, a glob or nothing


class Project:
    def __init__(self, records: int) -> None:
        self._random = Random(0)
        self._writer = Writer(self._random)
        self.packages = [self._package(number) for number in range(max(1, records // RECORDS_PER_PACKAGE))]
        self.decisions: list[Decision] = []
        self._records = records

    def history(self, commits: int) -> Iterator[Commit]:
        """The records arrive evenly, each in a commit of its own where there are commits enough."""
        yield Commit("Start", {module.path: module.text for package in self.packages for module in package})
        undo: dict[str, str | None] = {}
        for number in range(2, commits + 1):
            due = self._records * number // commits - len(self.decisions)
            records = dict(self._record() for _ in range(due))
            if number % REVERT_EVERY == REVERT_EVERY // 2:
                subject, (added, undo) = self._writer.title(), self._experiment()
                yield Commit(subject, added | records)
            elif undo:
                yield Commit(f'Revert "{subject}"\n\n{self._writer.paragraph()}', undo | records, True)
                undo = {}
            else:
                commit = self._rename(number) if number % RENAME_EVERY == 0 else self._edit()
                yield commit._replace(files=commit.files | records)

    def _package(self, number: int) -> list[Module]:
        folder = f"src/{NOUNS[number % len(NOUNS)]}/{self._random.choice(VERBS)}{number}"
        return [
            Module(
                f"{folder}/{noun}.py", [self._writer.function() for _ in range(self._random.randint(5, 25))]
            )
            for noun in self._random.sample(NOUNS, MODULES_PER_PACKAGE)
        ]

    def _record(self) -> tuple[str, str]:
        """Of each twenty, ten declare a file, one a glob, five mention a file and four name nothing."""
        number = len(self.decisions)
        place, package = divmod(number, len(self.packages))
        modules = self.packages[package]
        module = modules[place % len(modules)]
        name, title = f"ADR-{number + 1:04}", self._writer.title()
        about: Module | str | None = None
        declared = mention = ""
        if place < 10:
            about, declared = module, module.path
        elif place == 10:
            about = declared = module.path.rpartition("/")[0] + "/**"
        elif place < 16:
            about, mention = module, module.path
        if about is module:
            module.records.append(name)
        body = self._writer.record_body(mention)
        self.decisions.append(Decision(title, body, about))
        header = f"id: {name}\nstatus: accepted\n" + (f'paths: ["{declared}"]\n' if declared else "")
        # By area: git would store one flat folder of them all anew in each commit, and be slow to read it.
        area = module.path.split("/")[1]
        file = f"records/decisions/{area}/{number + 1:04}-{title.lower().replace(' ', '-')}.md"
        return file, f"---\n{header}---\n# {title}\n\n{body}"

    def _edit(self) -> Commit:
        modules = self._random.sample(self._some_package(), self._random.choice([1, 1, 1, 2, 2, 3, 6]))
        for module in modules:
            module.functions[self._random.randrange(len(module.functions))] = self._writer.function()
        subject = self._random.choice(["", "", "", "Fix: "]) + self._writer.title()
        body = self._random.choice(["", self._writer.paragraph()])
        return Commit(f"{subject}\n\n{body}", {module.path: module.text for module in modules})

    def _rename(self, number: int) -> Commit:
        module = self._random.choice(self._some_package())
        old, module.path = (
            module.path,
            f"{module.path.rpartition('/')[0]}/{self._random.choice(NOUNS)}{number}.py",
        )
        module.functions.append(self._writer.function())
        return Commit(f"Move {old}", {old: None, module.path: module.text})

    def _experiment(self) -> tuple[dict[str, str | None], dict[str, str | None]]:
        """A change, and the change that takes it back."""
        module = self._random.choice(self._some_package())
        return {module.path: f"{module.text}\n\n{self._writer.function()}"}, {module.path: module.text}

    def _some_package(self) -> list[Module]:
        return self._random.choice(self.packages)
