import re
import traceback

import pytest

from contextgate import InvalidInput, OutcomeUnknown, compact_error


def chained():
    try:
        try:
            {}["id"]
        except KeyError as error:
            raise RuntimeError("no order") from error
    except RuntimeError as error:
        return error


def test_an_exception_gives_its_cause_and_place():
    place = r" \(at test_compact_error.py:\d+\)"
    assert re.fullmatch(
        f"RuntimeError: no order{place}\ncaused by KeyError: 'id'{place}", compact_error(chained())
    )
    printed = "".join(traceback.format_exception(chained()))
    assert re.fullmatch(f"KeyError: 'id'{place}\nRuntimeError: no order{place}", compact_error(printed))


def test_a_cause_in_the_same_words_is_said_once():
    outer, inner = OSError("cut"), OSError("cut")
    outer.__cause__, inner.__cause__ = inner, ValueError("why")
    assert compact_error(outer) == "OSError: cut\ncaused by ValueError: why"


def test_groups_open_and_cycles_end():
    first, second = ValueError("a"), OSError("b")
    first.__cause__, second.__cause__ = second, first
    assert compact_error(ExceptionGroup("two", [first, second])).endswith(
        "ValueError: a\ncaused by OSError: b"
    )


def test_our_own_errors_keep_their_code_and_hint():
    text = compact_error(OutcomeUnknown("Lost. " * 500, "Check the shop."))
    assert text.startswith("error[outcome_unknown]: Lost.")
    assert text.endswith("Check the shop.")


def test_colour_repeats_and_secrets_go():
    output = "\x1b[31mretrying\x1b[0m\n" * 900 + "cannot reach postgres://app:hunter22@db"
    assert compact_error(output) == "retrying [900 times]\ncannot reach postgres://app:[redacted]@db"


def test_the_limit_always_holds():
    assert all(0 < len(compact_error(ValueError("x y" * 999), max_chars=n)) <= n for n in range(1, 120))


def test_a_broken_message_is_no_second_failure():
    class Broken(Exception):
        def __str__(self):
            raise TypeError

    assert compact_error(Broken()) == "Broken: (its message cannot be printed)"


@pytest.mark.parametrize(("error", "max_chars"), [(None, 800), ("x", 0)])
def test_bad_input_is_refused(error, max_chars):
    with pytest.raises(InvalidInput):
        compact_error(error, max_chars=max_chars)
