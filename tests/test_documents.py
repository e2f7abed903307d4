import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contextgate import InvalidInput
from contextgate.documents import load_json, load_yaml

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
words = st.text(st.characters(codec="ascii"), max_size=8)
values = st.recursive(
    words | st.none(), lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=9
)


def test_scalars_stay_as_written():
    text = (
        "id: 0012\nv: 1.10\non: NO\nnone:\nquoted: ''\nsame: [&a {b: c}, *a]\nrun: !!python/name:os.system x"
    )
    assert load_yaml(text, "f") == {
        "id": "0012", "v": "1.10", "on": "NO", "none": None, "quoted": "", "same": [{"b": "c"}] * 2,
        "run": "x",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nb: [2", "f.yaml is not valid YAML"),
        ("a: 1\na: 2", "gives `a` twice at line 2"),
        ("a: *b", "unknown alias"),
        ("a: 1\n---\nb: 2", "2 YAML documents"),
        pytest.param("[" * 60 + "]" * 60, "nested more than 50 levels", id="deep"),
        pytest.param("[" * 100_000, "nest", id="deeper"),
        pytest.param(BOMB, "more than 100,000 values", id="aliases"),
    ],
)
def test_broken_and_runaway_yaml_is_refused(text, said):
    with pytest.raises(InvalidInput, match=said):
        load_yaml(text, "f.yaml")


@pytest.mark.parametrize(
    ("text", "said"), [('{\n"a" 1}', "line 2"), pytest.param("[" * 10**6, "nested", id="deep")]
)
def test_broken_and_runaway_json_is_refused(text, said):
    with pytest.raises(InvalidInput, match=said):
        load_json(text, "f.json")


@given(values)
def test_json_is_yaml(value):
    assert load_yaml(json.dumps(value), "f") == value


@given(st.text("a:-[]{}&*!|>'\"#?, \n\t\ud800"))
def test_any_text_gives_plain_values_or_a_clear_error(text):
    with contextlib.suppress(InvalidInput):
        value = load_yaml(text, "f")
        assert json.loads(json.dumps(value)) == value


_PLAIN = st.lists(st.sampled_from([*"a1_-./* ,:#\"'\\[]~é\t", "null", "Null", "word"]), max_size=4).map(
    "".join
)
_WORDS = st.lists(st.sampled_from(["a", "1.10", "NO", "null", "src/**", "-", "..."]), min_size=1, max_size=3)
_SCALAR = _WORDS.map(" ".join) | _PLAIN.map('"{}"'.format) | _PLAIN
_VALUE = _SCALAR | st.lists(_SCALAR, max_size=3).map(lambda items: f"[{', '.join(items)}]")


@settings(max_examples=500)
@given(st.lists(st.tuples(st.sampled_from(["id", "a-b", "7", "null"]), _VALUE), min_size=1, max_size=2))
def test_flat_yaml_is_read_as_the_parser_reads_it(pairs):
    def outcome(text):
        try:
            return load_yaml(text, "It")
        except InvalidInput:
            return "refused"

    text = "".join(f"{key}: {value}\n" for key, value in pairs)
    assert outcome(text) == outcome(f"# Only the parser reads a comment.\n{text}")
