from tests.history.story import DB, PLAIN, id_of, ids, reverted_retry

LICENCE = "".join(f"# Line {n} of a long licence, which every file repeats.\n" for n in range(15))


def code(name, lines=8):
    return "".join(f"{name}_{n} = compute_{name}({n})\n" for n in range(lines))


def test_a_file_is_followed_through_renames_edits_and_indentation(repo, look):
    revert = reverted_retry(repo)
    repo.commit("Move", {DB: None, "lib/db.py": PLAIN})
    repo.commit("Move and edit", {"lib/db.py": None, "lib/störe.py": PLAIN.replace("    ", "\t") + "x = 1\n"})
    view = look(repo)
    assert view.current_names(DB) == ["lib/störe.py"]
    assert view.former_names("lib/störe.py") == ["lib/db.py", DB]
    assert view.gone("db.py") == [DB, "lib/db.py"]
    assert view.added_in("lib/störe.py").subject == "Start"
    [link] = view.links("lib/störe.py")
    assert (link.record.id, link.path) == (id_of(revert), "lib/störe.py")
    assert DB in link.reason
    assert look(repo, revert).current_names(DB) == [DB]


def test_a_file_split_three_ways_lives_on_in_each_part(repo, look):
    repo.commit("Start", {"all.py": code("a") + code("b") + code("c")})
    repo.commit("Split", {"all.py": None} | {f"{name}.py": code(name) for name in "abcd"})
    view = look(repo)
    assert view.current_names("all.py") == ["a.py", "b.py", "c.py"]
    assert (view.former_names("b.py"), view.former_names("d.py")) == (["all.py"], [])


def test_a_part_taken_from_a_living_file_has_only_its_earlier_history(repo, look):
    repo.commit("Start", {"all.py": code("a") + code("b")})
    before = repo.revert(repo.commit("Log", {"all.py": code("a") + code("b") + "log(1)\n"}))
    repo.commit("Split", {"all.py": code("a"), "b.py": code("b")})
    repo.revert(repo.commit("Log again", {"all.py": code("a") + "log(2)\n"}))
    view = look(repo)
    assert view.current_names("all.py") == ["all.py", "b.py"]
    assert ids(view.links("b.py")) == [id_of(before)]


def test_files_merged_into_one_all_lead_to_it(repo, look):
    repo.commit("Start", {f"{name}.py": code(name) for name in "abc"})
    repo.commit(
        "Join", {"all.py": code("a") + code("b") + code("c")} | dict.fromkeys(["a.py", "b.py", "c.py"])
    )
    assert sorted(look(repo).former_names("all.py")) == ["a.py", "b.py", "c.py"]


def test_a_shared_licence_or_being_empty_is_no_move(repo, look):
    repo.commit("Start", {"a.py": LICENCE + code("a", 4), "empty": ""})
    repo.commit("Replace", {"a.py": None, "b.py": LICENCE + code("b", 4), "empty": None, "blank": ""})
    view = look(repo)
    assert view.current_names("a.py") == view.current_names("empty") == view.current_names("never") == []


def test_a_name_that_is_used_again_brings_no_later_history(repo, look):
    repo.commit("Start", {"a.py": code("a")})
    repo.commit("Move", {"a.py": None, "b.py": code("a")})
    repo.commit("Another", {"a.py": code("z")})
    repo.revert(repo.commit("Log", {"a.py": code("z") + "log(1)\n"}))
    assert look(repo).links("b.py") == []


def test_a_rename_there_and_back(repo, look):
    repo.commit("Start", {"a.py": code("a")})
    repo.revert(repo.commit("Move", {"a.py": None, "b.py": code("a")}))
    assert look(repo).current_names("a.py") == look(repo).current_names("b.py") == ["a.py"]


def test_folders_are_followed_but_not_by_one_stray_file(repo, look):
    names = [f"{sub}/{name}" for sub, name in zip("xxxxyyyy", "abcdefgh", strict=True)]

    def move(old, new, kept):
        files = {f"{old}/{name}": None for name in names} | {f"{new}/{n}": code(n[-1]) for n in kept}
        repo.commit("Move", files)

    repo.commit("Start", {f"one/{name}": code(name[-1]) for name in names})
    move("one", "two", names)
    move("two", "src/three", names)
    assert look(repo).current_names("one/") == ["src/three/"]
    assert look(repo).current_names("one/x/") == ["src/three/x/"]
    move("src/three", "attic", names[:1])
    assert look(repo).current_names("one/") == []
