import pytest

from contextgate.models import FileChange, Line
from tests.support.repo import record

CODE = "".join(f"def function_{number}(order):\n    return order.write({number})\n" for number in range(12))
DB = "src/orders/db.py"


def ids(records):
    return [each.id for each in records]


def links_of(index, reference):
    return {(link.path, link.via, link.binding) for link in index.links_of(index.get(reference))}


def adr(number, body="Take a lock.", **front):
    return {f"docs/adr/{number:04}-x.md": record(body=body, id=f"ADR-{number}", **front)}


@pytest.mark.parametrize(
    "pattern", [DB, "src/orders", "src/orders/", "src/**/*.py", "**/db.{py,go}", "SRC/Orders/DB.py", "."]
)
def test_a_declaration_binds(indexed, pattern):
    assert ids(indexed({DB: CODE} | adr(1, paths=f"['{pattern}']")).by_path(DB)) == ["ADR-1"]


def test_a_declaration_is_literal_first_can_exclude_and_needs_no_file(indexed):
    index = indexed({"app/[id]/page.tsx": ""} | adr(1, paths="['app/[id]/page.tsx', 'new/**', '!new/b.py']"))
    asked = ["app/[id]/page.tsx", "new/a.py", "new/", "new/b.py", "newer/a.py"]
    assert [bool(index.by_path(path)) for path in asked] == [True, True, True, False, False]


def test_the_configuration_declares_links(indexed):
    index = indexed({DB: CODE, "contextgate.toml": '[links]\n"adr 1" = ["src/"]\nADR-9 = ["x"]'} | adr(1))
    assert ids(index.by_path(DB)) == ["ADR-1"]
    assert "`ADR-9` names no record" in index.problems()[0].message


@pytest.mark.parametrize(
    "text",
    [
        f"See {DB}.",
        "See `orders/db.py:12`.",
        "In db.py, lock.",
        "See [it](../../src/orders/db.py#L3).",
        "See https://github.com/acme/shop/blob/main/src/orders/db.py#L3.",
        "Call `orders.db.write()`.",
        "See `src\\orders\\db.py`.",
        "See `shop/src/orders/db.py`.",
        "See `src/orders/{db,api}.py`.",
        f"ロックは{DB}で取る。",
        "The `orders` package locks.",
        "All of `src/orders/` locks.",
    ],
)
def test_a_mention_binds(indexed, text):
    assert ids(indexed({DB: CODE} | adr(1, text)).by_path(DB)) == ["ADR-1"]


@pytest.mark.parametrize(
    "path", ["src/my orders/db.py", "src/café/db.py", "app/(shop)/[id]/+page.svelte", "Makefile"]
)
def test_a_mention_of_an_awkward_name(indexed, path):
    assert links_of(indexed({path: CODE} | adr(1, f"See `{path}`.")), "ADR-1") == {(path, "mention", True)}


def test_what_is_not_a_mention(indexed):
    files = dict.fromkeys(
        ["version/a.go", "web/next.js", "a/util.py", "b/util.py", "README.md", "docs/x.png"], ""
    )
    text = "GET /version on 10.0.0.0/16 with Next.js and util.py. ![](../x.png) [Older](0002-x.md) "
    text += "https://github.com/other/thing/blob/main/README.md"
    assert links_of(indexed(files | adr(1, text) | adr(2)), "ADR-1") == set()


def test_a_url_of_another_repository_does_not_bind(repo, indexed):
    repo.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    ours, theirs = (f"https://example.com/acme/{name}/blob/main/{DB}" for name in ("shop", "other"))
    assert ids(indexed({DB: CODE} | adr(1, ours) | adr(2, theirs)).by_path(DB)) == ["ADR-1"]


def test_inferred_links_that_only_inform(indexed):
    spared = ["package.json", "uv.lock", "docs/guide.md", "tests/test_a.py", "tools/run.py"]
    files = dict.fromkeys(spared + [f"big/{number}.py" for number in range(51)], "")
    text = "package.json, uv.lock, docs/guide.md and big/."
    text += " Run `pytest tests/test_a.py`.\n```sh\nx tools/run.py\n```"
    index = indexed(files | adr(1, text) | adr(2, paths="[package.json]"))
    assert links_of(index, "ADR-1") == {(path, "mention", False) for path in [*spared, "big/"]}
    assert ids(index.by_path("package.json")) == ["ADR-2"]


@pytest.mark.parametrize("comment", ["see ADR-1", "adr 0001.", "docs/adr/0001-x.md"])
def test_a_citation_binds(indexed, comment):
    index = indexed(
        {DB: f"# {comment}\n", "vendor/x.py": "# ADR-1", "src/other.py": "# ADR-12, MADR-1 and RFC 1"}
        | adr(1)
    )
    assert ids(index.by_path(DB)) == ["ADR-1"]
    assert links_of(index, "ADR-1") == {(DB, "citation", True)}


def test_a_number_means_the_nearest_record_in_a_monorepo(indexed):
    files = {f"{name}/docs/adr/0001-x.md": "# X" for name in ("api", "web")} | {"web/a.ts": "// ADR-1"}
    index = indexed(files | {"api/b.py": ""})
    assert ids(index.by_path("web/a.ts")) == ["web/docs/adr/0001-x"]
    assert [(link.path, link.via, link.binding) for link in index.links("api/b.py")] == [
        ("api/", "folder", False)
    ]


def test_a_class_name_informs(indexed):
    files = dict.fromkeys(["src/order_writer.py", "a/TwinName.java", "b/TwinName.java"], "")
    index = indexed(files | adr(1, "OrderWriter and TwinName lock."))
    assert links_of(index, "ADR-1") == {("src/order_writer.py", "symbol", False)}
    assert [link.via for link in index.links("src/order_writer.py")] == ["symbol"]


def test_a_small_commit_informs(repo, open_index):
    repo.commit("Start", {DB: "", "src/api.py": ""})
    repo.commit("Lock", {DB: CODE} | adr(1))
    repo.commit("Follow ADR-1", {"src/api.py": "x = 1"})
    index = open_index(repo)
    assert links_of(index, "ADR-1") == {(DB, "commit", False), ("src/api.py", "commit", False)}
    assert "was cited by commit:" in index.links("src/api.py")[0].reason


@pytest.mark.parametrize(
    ("front", "binds"),
    [
        ({"status": "rejected"}, True),
        ({"status": "whatever"}, True),
        ({"status": "superseded"}, True),
        ({"kind": "incident"}, True),
        ({"status": "proposed"}, False),
        ({"status": "deprecated"}, False),
        ({"kind": "note"}, False),
    ],
)
def test_kind_and_status_decide_what_binds(indexed, front, binds):
    assert [link.binding for link in indexed({DB: CODE} | adr(1, paths=DB, **front)).links(DB)] == [binds]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"status": "superseded by [it](0002-x.md)"}, {}),
        ({"status": "Superseded by ADR 2"}, {}),
        ({"superseded_by": "[[0002-x]]"}, {}),
        ({}, {"supersedes": "['0001']"}),
        ({}, {"status": "accepted; supersedes ADR-0001"}),
    ],
)
def test_links_pass_down_a_chain_of_successors(indexed, old, new):
    index = indexed({DB: CODE} | adr(1, paths=DB, **old) | adr(2, **new) | adr(3, supersedes="ADR-2"))
    assert (index.get("ADR-1").status, index.get("ADR-1").superseded_by) == ("superseded", "ADR-2")
    assert ids(index.by_path(DB)) == ["ADR-3"]
    assert links_of(index, "ADR-3") == {(DB, "declared", True)}


def test_a_note_neither_retires_a_decision_nor_takes_its_name(indexed):
    note = {"records/notes/adr-1.md": "Status: accepted. Supersedes docs/adr/0001-x.md"}
    index = indexed({DB: "# see ADR-1", "docs/adr/0001-x.md": "# X"} | note)
    assert ids(index.by_path(DB)) == ["docs/adr/0001-x"]
    assert index.get("records/notes/adr-1.md").kind == "note"


def test_a_mere_proposal_or_a_loop_retires_nothing(indexed):
    proposal = adr(1, paths=DB, superseded_by="ADR-2") | adr(2, status="proposed")
    loop = adr(3, paths=DB, superseded_by="ADR-4") | adr(4, superseded_by="ADR-3")
    assert ids(indexed({DB: CODE} | proposal | loop).by_path(DB)) == ["ADR-1", "ADR-3"]


@pytest.mark.parametrize(
    "link",
    [{"paths": DB}, {"paths": "src/orders"}, {"paths": "src/orders/**"}, {"paths": "src/orders/*.py"},
     {"body": f"See {DB}"}, {"body": "See db.py"}, {"body": "See `orders.db`"}, {"body": "See src/orders/"}],
)  # fmt: skip
def test_links_follow_renames(repo, indexed, open_index, link):
    indexed({DB: CODE} | adr(1, **link))
    repo.commit("Move", {DB: None, "src/sales/db.py": CODE})
    repo.commit("Rename", {"src/sales/db.py": None, "src/sales/store.py": CODE})
    index = open_index(repo)
    assert ids(index.by_path("src/sales/store.py")) == ["ADR-1"]
    assert all(path.startswith("src/sales/") for path, *_ in links_of(index, "ADR-1"))


def test_links_follow_a_staged_move(repo, indexed, open_index):
    indexed({DB: CODE} | adr(1, paths=DB))
    repo.git("mv", DB, "src/store.py")
    assert ids(open_index(repo).by_path("src/store.py")) == ["ADR-1"]


def test_links_follow_a_split_that_came_after_the_record(repo, indexed):
    indexed({DB: CODE} | adr(1, paths=DB))
    lines = CODE.splitlines(keepends=True)
    repo.commit("Split", {DB: "".join(lines[:10]), "src/orders/writer.py": "".join(lines[10:])})
    index = indexed(adr(2, paths=DB))
    assert ids(index.by_path("src/orders/writer.py")) == ["ADR-1"]


def test_five_inferred_links_bind_a_file_and_the_most_specific_win(indexed):
    files = {DB: CODE, "src/orders/api.py": ""} | adr(20, paths="src/") | adr(9, DB)
    for number in range(1, 8):
        files |= adr(number, "See src/orders/.", date=f"2024-01-0{number}")
    index = indexed(files)
    assert ids(index.by_path(DB)) == ["ADR-20", "ADR-9", "ADR-7", "ADR-6", "ADR-5", "ADR-4"]
    assert "only the 5 most specific" in index.links(DB)[-1].reason


def test_ten_inferred_links_bind_a_change_in_any_order(indexed):
    paths, files = [f"src/m{number}.py" for number in range(12)], {}
    for number, path in enumerate(paths):
        files |= {path: ""} | adr(number, path)
    index = indexed(files)
    found = index.links_for(paths)
    assert sum(link.binding for links in found.values() for link in links) == 10
    assert found == index.links_for(paths[::-1])
    assert len(index.by_path("src/")) == 10


def test_a_commit_that_a_record_names_guards_against_its_undoing(repo, open_index):
    retry = (
        "for attempt in range(MAX_ATTEMPTS):\n    write_order(order, attempt)\n    sleep(backoff(attempt))\n"
    )
    repo.commit("Start", {DB: CODE + retry})
    removal = repo.commit("Tidy", {DB: CODE})
    repo.commit("Explain", adr(1, f"The retry was removed in {removal[:9]}."))
    change = [FileChange(DB, added=tuple(Line(*pair) for pair in enumerate(retry.splitlines())))]
    assert [found.record.id for found in open_index(repo).reintroduced(change)] == ["ADR-1"]


@pytest.mark.parametrize(
    ("status", "binding"),
    [
        ("Partly superseded by ADR-2", {"ADR-1", "ADR-2"}),
        ("Superseded by [Partial reads](new.md)", {"ADR-2"}),
    ],
)
def test_a_record_superseded_in_part_still_binds(indexed, status, binding):
    old = f"---\nid: ADR-1\npaths: a.py\n---\nStatus: {status}"
    index = indexed({"records/old.md": old, "records/new.md": record(id="ADR-2")})
    assert {each.id for each in index.by_path("a.py")} == binding


def test_a_folder_whose_packages_repeat_its_name_is_still_one_place(indexed):
    code = "app/core/net/src/com/acme/core/net/Client.kt"
    index = indexed({code: "", "records/x.md": record(body="Calls go through `core/net`.")})
    assert [link.path for link in index.links(code)] == ["app/core/net/"]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        (
            'File "/app/src/orders/db.py", line 3, in f\n File "/usr/lib/python3.11/json/util.py", line 1',
            [DB],
        ),
        ('File "/v/lib/python3.11/site-packages/orders/db.py", line 3', [DB]),
        ('File "/v/lib/python3.11/site-packages/django/db.py", line 3', []),
        ('File "C:\\work\\my shop\\src\\orders\\db.py", line 3', [DB]),
        ("at f (/srv/web/cart.ts:1:2)\n at g (/srv/node_modules/x/web/util.py:1:2)", ["web/cart.ts"]),
        ("at f (webpack:///./web/cart.ts?a1:10:2)\ng@http://localhost:3000/web/cart.ts:1:2", ["web/cart.ts"]),
        ("at com.acme.Cart$1.run(Cart.java:5)\n at org.other.Cart.go(Cart.java:1)", ["j/com/acme/Cart.java"]),
        ("main.f()\n\t/go/src/github.com/acme/shop/pool/pool.go:12 +0x1d", ["pool/pool.go"]),
        ("Flaky: orders/db.py::test_write, also (web/cart.ts).", [DB, "web/cart.ts"]),
        ("A bug in /home/me/shop/web/cart.ts, and/or /etc/passwd", ["web/cart.ts"]),
    ],
)
def test_paths_in_tickets_and_traces(tmp_path, open_index, text, paths):
    for path in (DB, "web/cart.ts", "web/util.py", "j/com/acme/Cart.java", "pool/pool.go"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    assert open_index(tmp_path).paths_in(text) == paths


@pytest.mark.parametrize(("twin", "successor"), [("# 7. Other", "docs/adr/0006-b"), ("# 7. Use ULIDs", None)])
def test_a_successor_may_be_named_by_its_title_if_only_one_has_it(indexed, twin, successor):
    old = "# 4. Use timeflake\n\n## Status\n\nSuperseded by: Use ULIDs\n"
    files = {"docs/adr/0004-a.md": old, "docs/adr/0006-b.md": "# 6. Use ULIDs", "docs/adr/0007-c.md": twin}
    assert indexed(files).get("ADR-4").superseded_by == successor
