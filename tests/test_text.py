import pytest

from contextgate import InvalidInput
from contextgate.text import decode, printable


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_western_text_reads_the_same_in_every_encoding(encoding):
    assert decode("# Café “crème”\r\nStraße\r\n".encode(encoding), "a.md") == "# Café “crème”\nStraße\n"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "# Решение\n\nМы не повторяем запись заказа, потому что это скрывает гонку.\n"),
        ("cp932", "# 決定\n\n注文の書き込みは再試行しない。競合状態を隠してしまうからである。\n"),
    ],
)
def test_other_code_pages_are_recognised(encoding, text):
    assert decode(text.encode(encoding), "a.md") == text


def test_binary_data_is_refused_by_name():
    with pytest.raises(InvalidInput, match=r"logo\.md"):
        decode(b"\x89PNG\0\0\0\0\0\0", "logo.md")


def test_terminal_controls_are_spelled_out():
    assert printable("a\x1b[2J\r\u202eb\tc\n") == "a\\x1b[2J\\r\\u202eb\tc\n"


def test_a_stray_nul_does_not_turn_a_file_into_utf_16():
    with pytest.raises(InvalidInput, match="NUL"):
        decode(b"a\nb\0\nc\nd\ne", "a.md")
