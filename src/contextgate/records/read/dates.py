"""Reads dates as teams write them."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_DATES = [
    re.compile(r"(?<!\d)(?P<y>(?:19|20)\d\d)[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)(?!\d)"),
    re.compile(r"(?<!\d)(?P<y>20\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d)(?!\d)"),
    re.compile(r"(?<!\d)(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})"),
    re.compile(r"(?<!\d)(?P<d>1[3-9]|[23]\d)[/-](?P<m>\d\d?)[/-](?P<y>\d{4})"),  # 03/05 could be either
    re.compile(r"(?<!\d)(?P<m>\d\d?)[/-](?P<d>1[3-9]|[23]\d)[/-](?P<y>\d{4})"),
    re.compile(r"(?<!\d)(?P<d>\d\d?)(?:st|nd|rd|th)?[ -](?P<m>[a-z]{3})[a-z]{0,6},?[ -](?P<y>\d{4})"),
    re.compile(r"\b(?P<m>[a-z]{3})[a-z]{0,6}\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})"),
]
_TWO_NUMBERS = re.compile(r"\d(?:\d{7}|\D+\d)")  # as every date has, but for one of eight digits
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
# Wider than the above: a month and a year, or a day that cannot be told from its month.
ANY_DATE = re.compile(
    r"(?<![\w.-])(?:(?:19|20)\d\d[-/.年]\d\d?(?:[-/.月]\d\d?日?)?|\d\d?[./-]\d\d?[./-](?:19|20)\d\d"
    rf"|(?:\d\d?(?:st|nd|rd|th)?[ -])?{_MONTH}\.?,?[ -](?:\d\d?(?:st|nd|rd|th)?,? )?(?:19|20)\d\d)(?!\d)",
    re.IGNORECASE,
)


def read_date(text: str) -> str | None:
    """The first date in the text, in ISO form."""
    text = text[:200].lower()
    for pattern in _DATES if _TWO_NUMBERS.search(text) else ():
        if found := pattern.search(text):
            with suppress(ValueError):
                month = int(found["m"]) if found["m"].isdigit() else _MONTHS.index(found["m"]) + 1
                return date(int(found["y"]), month, int(found["d"])).isoformat()
    return None


def latest_date(text: str) -> str:
    return max(filter(None, map(read_date, text.split("\n")[:50])), default="")


def date_order(text: str) -> str:
    """A key that sorts texts by their first date, even one with no day. Empty if the text has none."""
    found = ANY_DATE.search(text)
    if not found:
        return ""
    written = found[0]
    whole = read_date(written) or read_date(f"{written}-01") or read_date(f"1 {written}")
    return whole or max(re.findall(r"\d+", written), key=len)
