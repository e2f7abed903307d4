"""What is remembered of a text is bounded, and changes no answer."""

from hypothesis import given
from hypothesis import strategies as st

from contextgate import memo, tokens
from contextgate.memo import Memo
from contextgate.redaction import redact, redact_text


def test_a_memo_works_once_for_a_text_and_stays_within_its_size(monkeypatch):
    monkeypatch.setattr(memo, "MAX_CHARACTERS", 5000)
    asked = []
    lengths = Memo(lambda text: asked.append(text) or len(text))
    assert [lengths["ab"], lengths["ab"], asked] == [2, 2, ["ab"]]
    for number in range(100):
        assert lengths[f"{number:1000}"] == 1000
        assert sum(map(len, lengths)) <= 5000
    assert lengths[long := "x" * (memo.MAX_TEXT + 1)] == len(long)
    assert long not in lengths


@given(
    st.lists(st.sampled_from(["\n", "\n\n", " ", "\t", "\xa0", "_", "7", "Word", "<", "é", "😀", "Ab1" * 9]))
)
def test_counting_line_by_line_gives_what_counting_the_whole_would(parts):
    text = "".join(parts)
    pieces, opaque = tokens._counts(text)
    whole = pieces + opaque // 6 + tokens._splits(text.encode("ascii", "replace"))
    assert tokens.estimate_tokens(text) == -(-whole * 11 // 10)


def test_a_line_that_was_harmless_alone_is_redacted_where_it_is_a_secret():
    assert redact_text("MIIEvQIBADAN") == "MIIEvQIBADAN"
    assert "MIIE" not in redact_text("-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\n-----END PRIVATE KEY-----")
    assert redact({"name": "size", "value": "hunter22"})["value"] == "hunter22"
    assert redact({"name": "password", "value": "hunter22"})["value"] == "[redacted]"
