"""Finds the text columns of a training table that are not categories, but a misread file.

The checks see a column's merged counts, so they do not depend on its partitions.
"""

import re
from collections import defaultdict
from itertools import filterfalse, islice

from rarefit._data.spelling import respellings
from rarefit._warnings import warn

# A column is numbers or dates if other text fills no more than this share of their rows,
_STRAY_SHARE = 0.05
# or if a few remarks, such as "refused", stand beside more values than a rating scale has.
_FEW_REMARKS, _MANY_VALUES = 3, 20
# A column of more texts than this is screened on a sample, since it is mostly an id.
_SAMPLE = 500
# Beyond this many categories a column is an id or free text, whose spellings may clash by chance.
_MOST_COMPARED = 10_000

_SEPARATORS = ";\t|,"
_SETTLE = "If they are categories, give it a category dtype or name it in categorical_features."

_UNIT = r"(?:[a-z]{0,2}[$¢£¤¥\u20a0-\u20c0]|[%‰円元]|usd|eur|gbp|chf|jpy|cad|aud|inr|kr\.?|zł|kč)"
_DIGITS = r"(?:\d{1,3}(?:[,.'\u2019\s]\d{2,3})*[,.'\u2019\s]\d{3}|\d+)"
_AMOUNT = rf"(?:{_DIGITS}(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
_DAY, _MONTH, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:\d\d){1,2}"
_MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_CLOCK = r"\d{1,2}:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?:\s?[ap]\.?m\.?)?"
_ZONE = r"(?:\s?(?:z|[a-z]{2,4}t|utc))?(?:\s?[+-]\d\d(?::?\d\d)?)?"
_DATE = "|".join(
    [
        rf"\d{{4}}[-/.年]\s?{_MONTH}[-/.月]\s?{_DAY}[.日]?",
        rf"(?:{_DAY}[-/.]\s?{_MONTH}|{_MONTH}[-/.]{_DAY})[-/.]\s?{_YEAR}",
        rf"(?:{_ORDINAL}[-/\s]?)?{_MONTH_NAME},?[-/\s]?{_YEAR}",
        rf"{_MONTH_NAME}[-/\s]{_ORDINAL},?[-/\s]{_YEAR}",
        rf"{_DAY}\.?\s[^\W\d]{{3,10}}\.?\s(?:19|20)\d\d",  # a month's name in any language
        rf"\d{{4}}[-/\s]{_MONTH_NAME}[-/\s]{_DAY}",
        rf"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|{_MONTH}/(?:19|20)\d\d",
        r"\d{8}t\d{4,6}z?|-?\d+\sdays?",
    ]
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s)?"
_FORMS = re.compile(
    r"(?P<whole>[+-]?\d+(?:\.0)?)|\s*(?:"
    rf"(?P<date>{_WEEKDAY}(?:{_DATE})(?:,?[t\s]+\+?{_CLOCK}{_ZONE})?|{_CLOCK}{_ZONE})"
    rf"|(?P<number>['(]?[+\-−]?(?:{_UNIT}\s*)?[+\-−(]?{_AMOUNT}(?:\s?{_UNIT})?[)-]?)"
    r"|(?P<gap>[\W_]{0,5}|#?n[./]?[ad]\.?|<na>|na[nt]|null|none|nil|\\n|missing|unknown|-?inf"
    r"|#[a-z/0]+[!?])"  # a spreadsheet's errors
    r")\s*",
    re.IGNORECASE,
)


def check_text(name: object, counts: dict[str, int]) -> None:
    """Refuse or warn of a text column, given the rows that each of its sorted texts has."""
    texts = list(counts)
    sample = texts[:: len(texts) // _SAMPLE + 1]
    _check_separators(name, sample)
    if len(sample) == len(texts) or 2 * sum(_form(text) == "word" for text in sample) < len(sample):
        _check_forms(name, counts)
    if len(texts) <= _MOST_COMPARED:
        _check_spellings(name, counts)


def odd_cell(texts: list[str]) -> str:
    """The text that best shows why a column was not read as numbers."""
    return next((text for text in texts if _form(text) not in ("whole", "number")), texts[0])


def _form(text: str) -> str:
    match = _FORMS.fullmatch(text)
    return str(match.lastgroup) if match else "word"


def _check_separators(name: object, texts: list[str]) -> None:
    for separator in _SEPARATORS:
        lines = [text for text in texts if separator in text] if separator in str(name) else []
        # A heading may have a comma of its own, so the fields must match in number.
        if separator == ",":
            lines = [line for line in lines if line.count(",") == str(name).count(",") > 1]
        if 2 * len(lines) > len(texts):
            raise ValueError(
                f"Column {name!r} holds whole lines of a file, such as {lines[0]!r}. Read the file "
                f"with {separator!r} as its separator. {_SETTLE}"
            )


def _check_forms(name: object, counts: dict[str, int]) -> None:
    found: dict[str, list[str]] = defaultdict(list, whole=list(filter(str.isdecimal, counts)))
    if len(found["whole"]) == len(counts):
        return
    for text in filterfalse(str.isdecimal, counts):
        found[_form(text)].append(text)

    def rows(texts: list[str]) -> int:
        return sum(map(counts.__getitem__, texts))

    numbers, dates = found["number"] + found["whole"], found["date"]
    is_dates = rows(dates) > rows(numbers)
    values, strays = (dates, numbers) if is_dates else (numbers, dates)
    strays = found["word"] + strays
    are_remarks = len(strays) <= _FEW_REMARKS and len(values) >= _MANY_VALUES
    if not values or (rows(strays) > _STRAY_SHARE * rows(values) and not are_remarks):
        return
    if is_dates:
        raise ValueError(
            f"Column {name!r} holds dates or times as text, such as {dates[0]!r}. Parse them with "
            "their format, by pandas.to_datetime or Polars' str.to_datetime, or drop the column. "
            + _SETTLE
        )
    if odd := strays + found["gap"]:
        raise _stray_error(name, odd, is_single=bool(strays) and counts[strays[0]] == 1)
    if found["number"]:
        raise _format_error(name, found["number"])


def _stray_error(name: object, odd: list[str], *, is_single: bool) -> ValueError:
    heading = "If that is a heading or a total, skip the file's title rows or footer. "
    return ValueError(
        f"Column {name!r} holds numbers as text, because of cells such as {odd[0]!r}. "
        f"{heading if is_single else ''}Read such cells as missing (na_values= in pandas, "
        f"null_values= in Polars), or use pandas.to_numeric(errors='coerce'). {_SETTLE}"
    )


def _format_error(name: object, numbers: list[str]) -> ValueError:
    cell = next((text for text in numbers if not re.fullmatch(r"-?\d*\.?\d*", text)), numbers[0])
    return ValueError(
        f"Column {name!r} holds numbers as text, such as {cell!r}. Convert it to numbers: state "
        "the file's decimal mark and thousands separator (decimal= and thousands= in pandas), or "
        f"strip any padding, separators and currency or percent signs, and cast it. {_SETTLE}"
    )


def _check_spellings(name: object, counts: dict[str, int]) -> None:
    # Texts that each occur once get no weight, however they are spelt.
    groups = (g for g in respellings(counts) if sum(map(counts.__getitem__, g)) > len(g))
    for group in islice(groups, 1):
        warn(
            f"Column {name!r} has categories that differ only in case, padding or notation, such "
            f"as {group}. They are fitted apart, so give each one spelling. If they do differ, "
            "give it a category dtype or name it in categorical_features."
        )
