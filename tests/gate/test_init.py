from tests.support.gate import DB, LOCKED


def test_init_shows_what_it_found_and_asks_for_receipts(shop):
    shop.write({"docs/adr/0001-tabs.md": "# Tabs\n", "records/bad.md": "---\npaths: [x\n---\n# Bad\n"})
    said = shop.run("init").out
    for expected in (
        "Records found: 2. Binding at least one path: 1.",
        "docs/adr/",
        "records/bad.md",
        "against main",
    ):
        assert expected in said
    shop.write({"records/bad.md": None})
    assert shop.errors() == []
    shop.given({})
    shop.write({DB: LOCKED})
    assert shop.errors(decisions_consulted=["ADR-0007"]) == ["not_delivered"]


def test_init_overwrites_nothing(repo, cli):
    names = ["contextgate.toml", "records/README.md"]
    assert cli(repo, "init", "--json").json["created"] == names
    assert cli(repo, "records", "--json").json["records"] == []
    repo.write(dict.fromkeys(names, "# mine\n"))
    again = cli(repo, "init", "--json").json
    assert (again["created"], again["kept"]) == ([], names)
    assert {(repo.root / name).read_text() for name in names} == {"# mine\n"}


def test_init_writes_through_no_link(repo, cli, tmp_path):
    (repo.root / "contextgate.toml").symlink_to(tmp_path / "elsewhere")
    cli(repo, "init")
    assert not (tmp_path / "elsewhere").exists()


def test_init_adds_a_coding_agents_hook_once(repo, cli):
    runs = [cli(repo, "init", "--hooks", "claude", "--json").json["hooks"] for _ in range(2)]
    assert [hook["changed"] for [hook] in runs] == [True, False]
    assert "contextgate hook" in (repo.root / runs[0][0]["file"]).read_text()
