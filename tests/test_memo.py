"""What is remembered of a text is bounded, and changes no answer."""

from hypothesis import given
from hypothesis import strategies as st

from contextgate import memo, tokens
from contextgate.memo import Memo, remembered
from contextgate.redaction import redact, redact_text


def test_a_function_works_once_for_a_text_until_too_many_others_have_come(monkeypatch):
    monkeypatch.setattr(memo, "MAX_TEXTS", 3)
    asked = []
    length = remembered(lambda text: asked.append(text) or len(text))
    assert list(map(length, ["", "\ud800", "\udc00", "", "\udc00", "ab", ""])) == [0, 1, 1, 0, 1, 2, 0]
    assert asked == ["", "\ud800", "\udc00", "ab", ""]


def test_a_memo_stays_within_its_weight():
    kept = Memo(5000)
    for number in range(100):
        assert kept.keep(number, 1000, weight=1000) == 1000
        assert number in kept
        assert sum(kept.values()) <= 5000
    assert kept.keep("heavy", 5001, weight=5001) == 5001
    assert list(kept) == [95, 96, 97, 98, 99]


PARTS = ["\n", "\n\n", " ", "\t", "\xa0", "_", "7", "Word", "<", ">\n", "\n<", "é", "😀", "Ab1" * 9]


@given(st.lists(st.sampled_from(PARTS)))
def test_counting_passage_by_passage_gives_what_counting_the_whole_would(parts):
    text = "".join(parts)
    pieces, opaque = tokens._counts(text)
    whole = pieces + opaque // 6 + tokens._splits(text.encode("ascii", "replace"))
    assert tokens.estimate_tokens(text) == -(-whole * 11 // 10)


def test_a_line_that_was_harmless_alone_is_redacted_where_it_is_a_secret():
    assert redact_text("MIIEvQIBADAN") == "MIIEvQIBADAN"
    assert "MIIE" not in redact_text("-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\n-----END PRIVATE KEY-----")
    assert redact({"name": "size", "value": "hunter22"})["value"] == "hunter22"
    assert redact({"name": "password", "value": "hunter22"})["value"] == "[redacted]"


def test_a_long_passage_that_was_harmless_alone_is_redacted_where_it_is_a_secret():
    value = "MIIEvQIBADAN" * 30
    assert redact_text(value) == value
    state = f'<context-item kind="state" source="password">\n{value}\n</context-item>\n'
    assert redact_text(state) == state.replace(value, "[redacted]")


@given(st.text("ehkyait n.", max_size=50), st.integers(1, 700))
def test_spellings_are_summed_exactly_however_heavy_a_stretch_is(word, times):
    for text in (word * times, "eh" * times):
        plain, groups = text.encode(), b"\0" + text.encode().translate(tokens._AS_GROUP)
        weights = [
            tokens._AS_WEIGHT[16 * groups[n] + groups[n + 1]] - tokens._BIAS for n in range(len(plain))
        ]
        stretches = (sum(weights[n : n + tokens._STRETCH]) for n in range(0, len(plain), tokens._STRETCH))
        assert tokens._splits(plain) == sum(max(0, each) for each in stretches) // 10
