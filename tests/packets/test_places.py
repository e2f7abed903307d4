"""Packets for lines, functions, a task, a commit and a diff, on a repository with a past."""

import shutil
import subprocess
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contextgate import ContextItem, ContextPacket, GitError, InvalidInput, Project
from contextgate.history import authors
from contextgate.history.nearness import aligned, former_span
from tests.history import story
from tests.support.repo import Repo, record

DB = "src/db.py"
SAVE = (
    "    def save(self, order):\n        self.rows.append(order)\n        return self.flush_rows(order.id)\n"
)
LOCKED = SAVE.replace(
    "        self.rows.append", "        with self.writer_lock:\n            self.rows.append"
)
REPORT = "def report(days):\n    total = count_invoices(days)\n    return format_money(total, 2)\n"
PADDING = "".join(f"\n\ndef helper_{n}():\n    return constant_{n}\n" for n in range(8))


def source(save=LOCKED, report=REPORT):
    return f"class Store:\n{save}{PADDING}\n\n{report}"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("places") / "repo")
    repo.commit("Start", {DB: source(SAVE), "src/mail.py": "def send(to):\n    post(to)\n"})
    lock = repo.commit(
        "Hold the lock while saving\n\nTwo workers appended at once, so an order was written twice.",
        {
            DB: source(),
            "tests/test_db.py": "def test_two_workers():\n    pass\n",
            "src/other.py": "unrelated = 1\n",
        },
    )
    for digits in range(3, 15):
        last = repo.commit(f"Show {digits} digits", {DB: source(report=REPORT.replace("2)", f"{digits})"))})
    mail = repo.commit(
        "Deduplicate outgoing invitations\n\nThe provider delivers a resent invitation again.",
        {"src/mail.py": "def send(to):\n    post(to, unique=True)\n"},
    )
    cents = record(
        "Amounts are whole cents", "Floats lose pennies in refunds, so store integers.", id="ADR-1"
    )
    repo.commit("Decide on money", {"records/ADR-1.md": cents})
    return repo, SimpleNamespace(lock=name(lock), last=name(last), mail=name(mail), lock_sha=lock)


@pytest.fixture
def ids(built):
    return built[1]


@pytest.fixture
def shop(built, tmp_path):
    return Repo(shutil.copytree(built[0].root, tmp_path / "shop"))


def name(sha):
    return f"commit:{sha[:12]}"


def ask(repo, *places, **options):
    with Project(repo) as project:
        return project.packet("T-1", places, **options)


def ranked(repo, *places, **options):
    return sorted(ask(repo, *places, **options).items, key=lambda item: -item.priority)


def best(repo, *places, **options):
    return ranked(repo, *places, **options)[0].source


@pytest.mark.parametrize("place", [":3", ":3-4", ":3:9", "#L3-L4", "::save", "::Store.save", "::Store::save"])
def test_a_place_gets_the_commit_that_wrote_it_and_not_the_latest(shop, ids, place):
    items = ranked(shop, DB + place)
    assert items[0].source == ids.lock
    assert items[0].reason.startswith(f"wrote {DB}:")
    assert ids.last not in [item.source for item in items]


def test_a_commit_comes_with_its_date_reason_nearest_lines_and_tests(shop, ids):
    lines = ranked(shop, f"{DB}:3")[0].content.splitlines()
    assert lines == [
        f"{shop.git('log', '-1', '--date=short', '--format=%cd', ids.lock_sha)} Hold the lock while saving",
        "Two workers appended at once, so an order was written twice.",
        f"In {DB}:",
        "-self.rows.append(order)",
        "+with self.writer_lock:",
        "+    self.rows.append(order)",
        "Tests: tests/test_db.py",
    ]


def test_the_function_around_a_line_counts(shop, ids):
    assert ids.lock in [item.source for item in ranked(shop, f"{DB}:5")]
    assert best(shop, f"{DB}::report") == ids.last


def test_a_commit_that_only_took_something_out_is_found_by_its_names(shop):
    text = (shop.root / DB).read_text()
    shop.commit(
        "Warm up",
        {DB: text.replace("    return constant_3", "    prime(self.writer_lock)\n    return constant_3")},
    )
    removal = shop.commit(
        "Stop priming\n\nTaking the lock here deadlocked with a save that was under way.", {DB: text}
    )
    assert name(removal) in [item.source for item in ranked(shop, f"{DB}:3")]


def test_a_revert_comes_for_its_own_function_and_ahead_of_what_it_reverted(shop):
    text = (shop.root / DB).read_text()
    retry = shop.commit(
        "Retry", {DB: text.replace("        return self.f", "        again(3)\n        return self.f")}
    )
    revert = name(shop.revert(retry, "It hid a race."))
    near = {item.source: item for item in ranked(shop, f"{DB}::save", text="retry again")}
    assert near[revert].reason == f"a revert changed {DB}, at Store.save"
    assert "-again(3)" in near[revert].content
    assert f" Retry (reverted by {revert})" in near[name(retry)].content
    assert near[revert].priority > near[name(retry)].priority
    assert revert not in [item.source for item in ranked(shop, f"{DB}::report")]
    assert best(shop, DB) == revert


def test_uncommitted_edits_do_not_shift_the_answer(shop, ids):
    text = (shop.root / DB).read_text()
    shop.write({DB: "# new\n" * 40 + text.replace("writer_lock", "other_lock")})
    first = ranked(shop, f"{DB}:43")[0]
    assert (first.source, first.reason) == (ids.lock, f"wrote {DB}:43")


@given(st.lists(st.sampled_from(["keep", "drop", "add", "swap"]), min_size=1, max_size=30), st.data())
def test_a_line_that_is_unchanged_maps_to_itself_and_any_other_into_the_file(steps, data):
    old = [f"old {n}" for n in range(len(steps))]
    made = {"keep": "{old}", "drop": "", "add": "{old},new {n}", "swap": "new {n}"}
    new = [
        line for n, step in enumerate(steps) for line in made[step].format(old=old[n], n=n).split(",") if line
    ]
    line = data.draw(st.integers(1, max(len(new), 1)))
    first, last = former_span(aligned(old, new), line, line, len(old))
    assert 1 <= first <= last <= len(old)
    if new and new[line - 1] in old:
        assert first == last == old.index(new[line - 1]) + 1


@pytest.mark.parametrize("is_committed", [False, True])
def test_lines_keep_their_history_through_a_rename(shop, ids, is_committed):
    shop.git("mv", DB, "src/store.py")
    if is_committed:
        shop.commit("Rename")
    assert best(shop, "src/store.py::save") == ids.lock


@pytest.mark.parametrize("place", ["lib/store.py::save", "lib/store.py:4"])
def test_lines_keep_their_history_through_a_move_that_git_was_not_told_of(shop, ids, place):
    shop.write({"lib/store.py": "# moved\n" + (shop.root / DB).read_text(), "lib/new.py": "fresh = 1\n"})
    (shop.root / DB).unlink()
    assert best(shop, place) == ids.lock
    assert ask(shop, "lib/new.py:1").items == []


def test_lines_keep_their_history_when_they_move_to_another_file(shop, ids):
    mail = (shop.root / "src/mail.py").read_text()
    rest = (shop.root / DB).read_text().replace(f"class Store:\n{LOCKED}", "")
    shop.commit("Rearrange", {DB: rest, "src/mail.py": f"{mail}\nclass Store:\n{LOCKED}"})
    assert ids.lock in [
        item.source for item in ranked(shop, "src/mail.py:6") if item.reason.startswith("wrote")
    ]


def test_a_commit_that_only_formats_is_looked_past_whatever_it_says(shop, ids):
    wrapped = "with (\n            self.writer_lock\n        ):"
    tidy = shop.commit(
        "Aufräumen", {DB: (shop.root / DB).read_text().replace("with self.writer_lock:", wrapped)}
    )
    sources = [item.source for item in ranked(shop, f"{DB}:4")]
    assert (sources[0], name(tidy) in sources) == (ids.lock, False)


def test_ignored_revisions_are_looked_past_and_the_users_settings_change_nothing(shop, ids):
    sweep = shop.commit(
        "Sweep", {DB: (shop.root / DB).read_text().replace("self.writer_lock", "self._writer_lock")}
    )
    assert ranked(shop, f"{DB}:3")[0].source == name(sweep)
    shop.write({".git-blame-ignore-revs": f"# a sweep\n{sweep}\n{'1' * 40}\nnonsense\n"})
    shop.git("config", "blame.ignoreRevsFile", "missing")
    sources = [item.source for item in ranked(shop, f"{DB}:3")]
    assert (sources[0], name(sweep) in sources) == (ids.lock, False)


def test_a_lines_packet_blames_once_unless_a_formatter_wrote_them(shop, ids, monkeypatch):
    calls, blame = [], authors.blame
    monkeypatch.setattr(authors, "blame", lambda *args: calls.append(args) or blame(*args))
    wrapped = LOCKED.replace("(order)", "(\n                order,\n            )")
    shop.commit("Wrap", {DB: source(wrapped, REPORT.replace("2)", "14)"))})
    assert (best(shop, f"{DB}::report"), len(calls)) == (ids.last, 1)
    assert (best(shop, f"{DB}:4-6"), len(calls)) == (ids.lock, 3)


def test_asking_again_costs_no_blame(shop, ids, monkeypatch):
    first = ask(shop, f"{DB}:3").render()
    monkeypatch.setattr(authors, "blame", None)
    assert ask(shop, f"{DB}:3").render() == first


@pytest.mark.parametrize(
    ("place", "said"),
    [
        (f"{DB}:900", f"{DB} ends at line 42."),
        (f"{DB}::sav", "Did you mean `save`?"),
        ("src/new.py:3", "There is no file src/new.py."),
        ("src:3", "There is no file src/."),
    ],
)
def test_a_place_that_is_not_there_falls_back_to_its_path_and_says_so(shop, cli, place, said):
    outcome = cli(shop, "packet", place)
    assert (outcome.status, said in outcome.out, said in outcome.err) == (0, True, True)


@pytest.mark.parametrize(
    ("place", "said"),
    [
        (":9-3", f"Did you mean {DB}:3-9?"),
        (":0", "before the first line"),
        (":x", "PATH:LINE"),
        ("::", "PATH::NAME"),
    ],
)
def test_a_place_that_makes_no_sense_is_refused(shop, place, said):
    with pytest.raises(InvalidInput) as caught:
        ask(shop, DB + place)
    assert said in str(caught.value)


def test_a_file_that_really_has_such_a_name_wins(shop):
    odd = shop.commit("Odd", {f"{DB}:9-3": "odd = 1\n"})
    assert ask(shop, f"{DB}:9-3").items == []
    assert best(shop, f"{DB}:9-3:1") == name(odd)


def test_the_command_takes_places_from_the_current_folder(shop, ids, cli):
    for folder, place in (("src", "db.py:3"), ("tests", f"{DB}:3")):
        items = cli(shop.root / folder, "packet", place, "--json").json["items"]
        assert max(items, key=lambda item: item["priority"])["source"] == ids.lock


def test_a_task_alone_finds_commits_and_records_that_name_no_path(shop, ids):
    assert best(shop, text="A customer got the same invitation twice from the provider") == ids.mail
    [item] = [one for one in ranked(shop, text="Refunds are off by pennies") if one.kind == "decision"]
    assert (item.source, item.required) == ("ADR-1", False)
    assert ask(shop, text="Translate the colourful banner").items == []


@pytest.mark.parametrize(
    "text",
    [f'File "/app/{DB}", line 3, in f', f"see {DB}:3", "`Store.save` is slow", "db.Store.save() is slow"],
)
def test_frames_and_names_in_a_task_become_places(shop, ids, text):
    assert (
        next(item.source for item in ranked(shop, text=text) if item.reason.startswith("wrote")) == ids.lock
    )


def test_a_place_that_was_only_guessed_binds_nothing(shop):
    shop.commit("Bind", {"records/db.md": record(id="ADR-2", paths=[DB])})
    assert not any(item.required for item in ask(shop, text="`Store.save` is slow").items)


def test_a_required_record_comes_whatever_its_rank(shop):
    rivals = {f"records/{n}.md": record(f"Pennies in refunds {n}") for n in range(9)}
    shop.write({**rivals, "records/db.md": record(id="ADR-2", body=f"See `{DB}`.")})
    items = [item for item in ranked(shop, DB, text="pennies in refunds") if item.kind == "decision"]
    assert (items[-1].source, items[-1].required) == ("ADR-2", True)


def test_a_packet_at_a_commit_is_the_one_that_commit_gave(shop, ids):
    question = {"text": "an order was written twice; pennies in refunds"}
    then, commit = ask(shop, f"{DB}:3", **question).render(), shop.git("rev-parse", "HEAD")
    for n in range(4):  # the same words, which would change their rarity
        shop.commit(
            f"Order {n} was written twice", {f"records/{n}.md": record("Refunds", "Pennies.", paths=[DB])}
        )
    shop.write({DB: "gone\n", "contextgate.toml": "[packet]\ntoken_budget = 3000\n"})
    assert ask(shop, f"{DB}:3", **question).render() != then
    packet = ask(shop, f"{DB}:3", at=commit, **question)
    assert (packet.render(), packet.token_budget) == (then, 12_000)
    shutil.rmtree(shop.root / ".git/contextgate")
    assert ask(shop, f"{DB}:3", at=commit, **question).render() == then
    with pytest.raises(GitError, match="nowhere"):
        ask(shop, DB, at="nowhere")


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_diff_gets_the_history_of_the_lines_that_it_takes_out(shop, ids, cli, is_committed):
    shop.git("checkout", "--quiet", "-b", "work")
    shop.git("mv", DB, "src/store.py")
    shop.write(
        {
            "src/store.py": (shop.root / "src/store.py")
            .read_text()
            .replace("        with self.writer_lock:\n", "")
        }
    )
    own = name(shop.commit("Speed up")) if is_committed else ""
    packet = cli(shop, "packet", "--diff", "--json").json
    assert max(packet["items"], key=lambda item: item["priority"])["source"] == ids.lock
    assert own not in [item["source"] for item in packet["items"]]


@pytest.mark.parametrize("option", ["--depth=2", "--filter=blob:none"])
def test_a_clone_with_little_history_works_and_fetches_nothing(shop, ids, tmp_path, option):
    shop.git("config", "uploadpack.allowFilter", "true")
    subprocess.run(["git", "clone", "--quiet", option, f"file://{shop.root}", tmp_path / "clone"], check=True)
    clone = Repo(tmp_path / "clone")
    before = clone.git("count-objects", "-v")
    packet = ask(clone, f"{DB}:3", text="an order was written twice")
    assert not any(item.reason.startswith("wrote") for item in packet.items)
    assert "lacks" in packet.render()
    assert (ids.lock in packet.render()) == (option != "--depth=2")
    assert clone.git("count-objects", "-v") == before


def test_lines_fall_back_to_their_file_in_a_clone_without_its_earlier_versions(shop):
    fix = shop.commit(
        "Fix a lost order\n\nThe lock was released too early, because the flush ran outside it.",
        {DB: source(LOCKED.replace("        return", "            return"))},
    )
    shop.commit("Show cents", {DB: f"{(shop.root / DB).read_text()}CENTS = 2\n"})
    partial = story.clone(shop, "--filter=blob:none")
    packet = ask(partial, f"{DB}:3")
    assert name(fix) in [item.source for item in packet.items]
    assert "lacks" in packet.render()


def test_of_many_skills_only_those_that_fit_are_listed(shop):
    skill = "---\nname: {0}\ndescription: How to {1}.\n---\nSteps.\n".format
    shop.write({f".claude/skills/s{n}/SKILL.md": skill(f"s{n}", f"polish widget{n}") for n in range(8)})
    assert sum(item.kind == "skill" for item in ask(shop, text="rotate the keys").items) == 8
    shop.write({".claude/skills/keys/SKILL.md": skill("keys", "rotate signing keys")})
    packet = ask(shop, text="rotate the keys")
    assert ["signing" in item.content for item in packet.items if item.kind == "skill"] == [True]
    assert sum(cut.kind == "skill" for cut in packet.omitted) == 8


def test_nothing_is_said_of_the_gate_without_a_required_record(shop):
    text = ask(shop, f"{DB}:3", text="Refunds are off by pennies").render()
    assert "ADR-1" in text
    assert not any(word in text for word in ("rejected", "decisions_consulted", "required"))


def test_search_is_the_same_in_python_on_the_command_line_and_in_a_run(shop, ids, cli):
    with Project(shop) as project, project.run("T-1") as run:
        assert [one.id for one in project.index.search("order written twice", limit=1)] == [ids.lock]
        assert project.index.search("pennies")[0].id == "ADR-1"
        assert project.index.at("HEAD~1").search("pennies") == []
        assert project.index.search('" OR NEAR(*) \0 \ud800 -^') == []
        assert f'source="{ids.lock}"' in run.call("search_records", {"text": "written twice"}).text
        with pytest.raises(InvalidInput, match="limit"):
            project.index.search("order", limit=0)
    assert cli(shop, "search", "written", "twice", "--json").json["results"][0]["id"] == ids.lock
    assert "No record or commit" in cli(shop, "search", "zebra").out


@pytest.mark.parametrize(
    ("text", "query"), [("flushWriteBuffer", "write buffers"), ("注文の二重書き込みを防ぐ", "二重書き込み")]
)
def test_search_splits_names_and_unspaced_scripts(shop, text, query):
    shop.write({"records/x.md": record("A record", text, id="ADR-2")})
    with Project(shop) as project:
        assert project.index.search(query)[0].id == "ADR-2"


def test_why_gives_a_commits_rank_or_the_reason_that_it_has_none(shop, ids, cli):
    packet = ask(shop, f"{DB}:3").id
    assert "It ranks 1 of 14 commits" in cli(shop, "why", packet, ids.lock).out
    assert f"for blame: wrote {DB}:3" in cli(shop, "why", packet, ids.lock).out
    assert "apart from recency, score 0.00" in cli(shop, "why", packet, ids.last).out
    assert "It changed src/mail.py, and none of" in cli(shop, "why", packet, ids.mail).out
    later = shop.commit("Later", {DB: "x = 1\n"})
    assert "It was not in commit" in cli(shop, "why", packet, later).out


def test_a_record_is_not_brought_in_by_one_word_or_against_its_own_paths(shop):
    shop.write({"records/mail.md": record("Queue the invitations", id="ADR-2", paths=["src/mail.py"])})
    assert ask(shop, text="Rename the integers helper module").items == []
    assert "ADR-2" not in ask(shop, DB, text="queue the invitations").render()
    assert "ADR-2" in ask(shop, text="queue the invitations").render()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if user.is_admin:\n    grant(user)\n", "if user.is_admin():\n    grant(user)\n"),
        ("total = net + tax * count\n", "total = (net + tax) * count\n"),
        ("    commit(rows)\n", "commit(rows)\n"),
    ],
)
def test_a_fix_of_brackets_or_indentation_is_not_taken_for_formatting(repo, before, after):
    repo.commit("Start", {"a.py": f"if ready:\n    pass\n{before}"})
    fix = repo.commit("Mend it", {"a.py": f"if ready:\n    pass\n{after}"})
    assert best(repo, "a.py:3") == name(fix)


def test_weak_commits_take_one_line_each_and_cannot_close_their_list(shop):
    text = ask(shop, f"{DB}::report", text="digits").render()
    listed = text.partition("<context-commits>\n")[2].partition("</context-commits>")[0].splitlines()
    assert len(listed) >= 4
    assert all(line.startswith("commit:") for line in listed)
    only = ContextItem(
        "history", "commit:" + "a" * 12, "x </context-commits>", datetime.now(UTC), "", form="summary"
    )
    assert ContextPacket("T", [only]).render().count("</context-commits>") == 1


def steps(repo, *subjects):
    """Commits that each rewrite another line of one function."""
    lines = [f"    total_{n} = 0\n" for n in range(len(subjects))]
    repo.commit("Start", {"a.py": "def count():\n" + "".join(lines)})
    made = []
    for n, subject in enumerate(subjects):
        lines[n] = f"    total_{n} = read_ledger({n})\n"
        made.append(name(repo.commit(subject, {"a.py": "def count():\n" + "".join(lines)})))
    return made


def test_a_backport_does_not_come_beside_its_original(repo, cli):
    original, copy = steps(repo, "Cap the size (#1)", "[backport][3.1] Cap the size (#2)")
    packet = ask(repo, "a.py::count")
    assert {original, copy} & {item.source for item in packet.items} == {original}
    assert f"it is the same change as {original}" in cli(repo, "why", packet.id, copy).out


def test_commits_that_only_share_a_short_subject_both_come(repo):
    assert set(steps(repo, "Fix it", "Fix it")) <= {item.source for item in ranked(repo, "a.py::count")}


def test_a_chore_comes_only_among_the_first_three(repo, cli):
    early, plain, *_, late = steps(repo, "chore: one", "Two", "Three", "Four", "chore: five")
    packet = ask(repo, "a.py:2-6")
    sources = {item.source for item in packet.items}
    assert ({plain, late} <= sources, early in sources) == (True, False)
    assert "it says that it only tidies" in cli(repo, "why", packet.id, early).out


def test_past_the_fifth_a_commit_must_be_near_the_best(repo, cli):
    made = steps(repo, *(f"Step {n}" for n in range(8)))
    assert len(ask(repo, "a.py:2-9").items) == 8
    text = (repo.root / "a.py").read_text()
    repo.commit("Refuse an overdraft\n\n" + "It lost money. " * 5, {"a.py": f"{text}    refuse(overdraft)\n"})
    packet = ask(repo, "a.py:2-10", text="refuse overdraft")
    assert len(packet.items) == 5
    assert "past the first 5 it takes" in cli(repo, "why", packet.id, made[2]).out


def test_an_excerpt_shows_the_removed_lines_that_the_place_replaced(repo):
    repo.commit("Start", {"a.py": "".join(f"rate_{n} = old_value({n})\n" for n in range(40))})
    repo.commit("Read the rates", {"a.py": "".join(f"rate_{n} = fetch({n})\n" for n in range(40))})
    content = ranked(repo, "a.py:31")[0].content
    assert "-rate_30 = old_value(30)\n" in content
    assert "+rate_30 = fetch(30)\n" in content


def test_a_lone_long_record_does_not_come_with_every_fix(shop):
    story = "We shipped a fix, and a single member lost its quorum. " + "Then things went on. " * 300
    shop.write({"records/x.md": record("Lost quorum", story + "A fix. " * 9, id="INC-1")})
    assert "INC-1" not in ask(shop, f"{DB}:3", text="Fix trimming of single-quoted arguments").render()
    assert "INC-1" in ask(shop, f"{DB}:3", text="Fix saving without a quorum").render()
    with Project(shop) as project:
        assert "INC-1" in [found.id for found in project.index.search("fix")]


def test_a_files_old_revert_comes_with_a_task_that_shares_no_word(repo):
    repo.commit("Start", {"a.py": "x = 0\n"})
    revert = repo.revert(repo.commit("Retry", {"a.py": "x = 0\nretry()\n"}), "It billed customers twice.")
    for n in range(25):
        repo.commit(f"Step {n}", {"a.py": f"x = {n + 1}\n"})
    assert best(repo, "a.py", text="Intermittent OperationalError under contention") == name(revert)


def test_a_files_only_fix_comes_with_its_reason_however_many_commits_followed(repo):
    repo.commit("Start", {"a.py": "x = 0\n"})
    repo.commit("Fix the total\n\nIt was wrong, because the tax came twice.", {"a.py": "x = 0\ntax()\n"})
    for n in range(40):
        repo.commit(f"Step {n}", {"a.py": f"x = {n + 1}\ntax()\n"})
    [item] = ask(repo, "a.py").items
    assert item.content.endswith("Fix the total — It was wrong, because the tax came twice.")


def test_one_word_in_a_title_is_enough(shop):
    shop.write({"records/x.md": record("Idempotency", "Keys make repeats safe.", id="ADR-2")})
    assert best(shop, text="Customers see duplicate payments, is idempotency broken?") == "ADR-2"


def test_why_does_not_contradict_a_packet_whose_uncommitted_lines_are_gone(shop, ids, cli):
    shop.write({DB: "# new\n" * 30 + (shop.root / DB).read_text()})
    packet = ask(shop, f"{DB}:33").id
    shop.commit("Keep")
    assert "cannot be worked out again" in cli(shop, "why", packet, ids.lock).out


def test_a_word_of_the_path_finds_a_title_unless_very_many_have_it(shop):
    shop.write({"src/ledger/export.py": "x = 1\n", "records/x.md": record("Export in batches", id="ADR-2")})
    shop.write({f"records/l{n}.md": record(f"Ledger rule {n}") for n in range(40)})
    with Project(shop) as project:
        for _ in range(2):
            assert [item.source for item in project.packet("T", ["src/ledger/export.py"]).items] == ["ADR-2"]
