import pytest

from contextgate import InvalidInput
from contextgate.paths import covers, is_lock_file, is_manifest, is_prose, relative


def test_every_spelling_of_a_path_gives_one(tmp_path):
    root = tmp_path / "root"
    (root / "src").mkdir(parents=True)
    (tmp_path / "alias").symlink_to(root)
    spellings = [
        "src/a.py",
        "./src//a.py",
        "src\\a.py",
        "x/../src/a.py",
        root / "src/a.py",
        tmp_path / "alias/src/a.py",
    ]
    assert {relative(path, root) for path in spellings} == {"src/a.py"}
    assert [relative(path, root) for path in ("src", "new/", ".", root)] == ["src/", "new/", "./", "./"]


@pytest.mark.parametrize("path", ["../a", "src/../../a", "/etc/passwd", "..", "", "a\0", "a" * 5000, None, 7])
def test_what_is_no_path_in_the_repository_is_refused(path, tmp_path):
    with pytest.raises(InvalidInput, match=r"outside the repository|is not a path"):
        relative(path, tmp_path)


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("src/orders", "src/orders/a.py", True),
        ("src/order", "src/orders/a.py", False),
        ("*.py", "src/a.py", False),
        ("src/*", "src/x/a.py", False),
        ("src/*/", "src/x/y/a.py", True),
        ("src/*.{ts,tsx}", "src/a.tsx", True),
        ("**/*.yml", ".github/w/a.yml", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
    ],
)
def test_a_pattern_is_a_path_first_and_a_glob_second(pattern, path, expected):
    assert covers(pattern, path) is expected


@pytest.mark.parametrize(
    ("is_sort", "yes", "no"),
    [
        (
            is_lock_file,
            "uv.lock a/package-lock.json go.sum .terraform.lock.hcl",
            "src/file-lock.py lock.go block.json",
        ),
        (
            is_manifest,
            "a/pom.xml go.mod requirements/dev.txt dev-requirements.txt",
            "setup_db.py requirements.py",
        ),
        (is_prose, "README docs/a.RST notes.txt", "CMakeLists.txt history.py readme.go"),
    ],
)
def test_sorts_of_file(is_sort, yes, no):
    assert list(filter(is_sort, f"{yes} {no}".split())) == yes.split()
