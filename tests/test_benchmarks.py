"""The benchmarks still run and still check their work. Nothing here asserts on a time."""

import json
import subprocess
import sys

import pytest

from benchmarks.lines.full_packets import has_release
from benchmarks.report import report
from benchmarks.results import Cell, Ratio
from benchmarks.sampling import interleave
from benchmarks.setting import ROOT
from tests.support.repo import Repo


@pytest.fixture
def bench(tmp_path):
    Repo(tmp_path).git("init", "--quiet")  # as the default scratch folder is in one

    def run(*arguments):
        options = ["--size", "tiny", "--no-peers", "--json", "--scratch", tmp_path / "scratch"]
        command = [sys.executable, "-m", "benchmarks", *arguments, *options]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert not list((tmp_path / "scratch").iterdir())
        return done

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "targets"),
    [
        ("sqlite", [1.35, 0.3]),
        ("ledger", [1.5, 1.5]),
        ("packets", [1.5, None]),
        ("full-packets", [0.5, None] * 2 if has_release() else []),
        ("places", [1.5, None, 1.5, None]),
        ("tenants", [1.2, None, None]),
        ("check", [1.7, 5]),
        ("history", [2]),
        ("memory", [1, 10, 10]),
        ("hook", [6] * 8),
        ("proxy", [1.3, None]),
    ],
)
def test_a_line_gives_its_ratios(bench, line, targets):
    done = bench(line)
    assert done.returncode == 0, done.stderr
    ratios = json.loads(done.stdout)["ratios"]
    assert [row["target"] for row in ratios] == targets
    for row in ratios:
        low, high = row["spread"]
        assert 0 < low <= row["ratio"] <= high
        assert row["met"] == (row["target"] and row["ratio"] <= row["target"])


@pytest.mark.slow
def test_a_look_up_alone_misses_what_lands_later_and_ours_does_not(bench):
    done = bench("faults")
    assert done.returncode == 0, done.stderr
    cells = json.loads(done.stdout)["faults"]
    ours, naive = cells[:5], cells[5:]
    assert [(cell["tool"], cell["duplicated"], cell["stuck"]) for cell in ours] == [("contextgate", 0, 0)] * 5
    assert [cell["duplicated"] for cell in naive[1:]] == [0, 0, 1, 1]  # losing a race depends on timing


def test_a_line_that_cannot_do_its_work_gives_no_figure(bench, repo):
    repo.commit("Start", {"a.py": "pass\n"})
    done = bench("history", "--repo", repo.root)
    assert (done.returncode, json.loads(done.stdout)["ratios"]) == (1, [])
    assert "has no reverted file" in done.stderr


def test_contestants_take_turns_at_going_first():
    turns = iter(range(6))
    assert interleave(dict.fromkeys("ab", turns.__next__), 3) == {"a": [0, 3, 4], "b": [1, 2, 5]}


def test_the_report_judges_the_median_of_each_rounds_ratio():
    ratios = [Ratio.of("Work", [0.002, 0.03, 0.4], "peer", [0.001, 0.01, 0.1], target) for target in (3, 2.5)]
    text = report("full", ratios, [Cell("peer", "killed", 20, 19, 1)])
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert "| Work | 30 ms | peer | 10 ms | 3 | 2.5 to 3.5 | 3 | met |" in rows
    assert "| Work | 30 ms | peer | 10 ms | 3 | 2.5 to 3.5 | 2.5 | MISSED |" in rows
    assert "| peer | 19 (1 stuck) |" in rows
