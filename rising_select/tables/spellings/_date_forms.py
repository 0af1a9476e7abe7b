"""Where a date's fields are in its text. Texts that differ only in their digits share a form."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
MONTHS = {"mrz": 3, "mrt": 3} | {
    name[:length]: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FILLERS = {day[:length] for day in _WEEKDAYS for length in range(3, 10)}
_FILLERS |= {"st", "nd", "rd", "th", "er", "of", "at", "de", "um", "à", "uhr", *"年月日년월일"}
_TIME = re.compile(
    r"(?:(?<=0)t|(?<!0))(?P<hour>00?)(?::(?P<minute>00)(?::(?P<second>00)(?:[.,](?P<part>0+))?)?"
    r"(?!0)|(?= ?[ap]\.?m\b))(?: ?(?P<half>[ap])\.?m\b\.?)?"
)
_COMPACT_TIME = re.compile(r"(?<=0)t(?P<hour>00)(?P<minute>00)?(?P<second>00)?(?!0)")
_DOTTED_TIME = re.compile(
    r"(?<=0000.00.00[ t])(?P<hour>00)(?:\.(?P<minute>00)(?:\.(?P<second>00))?)?$"
)
_ZONE = re.compile(
    r" ?[\[(]?(?P<name>[a-z][a-z_/]*)?"
    r"(?: ?(?P<sign>[-+])(?P<zone_hour>00?):?(?P<zone_minute>00)?(?!0)(?: [a-z]{3,4}$)?)?"
    r"[\])]?(?: ?[\[(].*[\])])?"
)
_TOKEN = re.compile(r"0+|[^\W\d_]+|[^-/.,:' ]")
#: By the lengths of the runs of digits, with "M" for a month's name.
_FIELDS = {
    "4[12][12]": ("year", "month", "day"),
    "[12][12][24]": ("day", "month", "year"),
    "42": ("year", "month"),
    "[12]4": ("month", "year"),
    "M[12][24]|[12]M[24]": ("day", "year"),
    "4M[12]": ("year", "day"),
    "M[24]|4M": ("year",),
    "4q1": ("year", "quarter"),
    "q14": ("quarter", "year"),
    "4w[12]": ("year", "week"),
}


@dataclass
class Form:
    """With `is_open`, the day and the month may be the other way round."""

    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    month: int = 1
    is_open: bool = False
    #: "a" or "p".
    half: str | None = None
    #: A name, or "+" or "-" for an offset.
    zone: str = ""


@lru_cache(4096)
def form_of(shape: str) -> Form | None:
    """For a text in lower case whose digits are all 0; None if it is no date."""
    form = Form()
    shape = re.sub(r"(?<=^0000-00-00)/0000-00-00$", "", shape)  # a week, as pandas prints it
    time = _TIME.search(shape) or _COMPACT_TIME.search(shape) or _DOTTED_TIME.search(shape)
    if time:
        end = _read_time(form, time, shape)
        shape = shape[: time.start()] + " " * (end - time.start()) + shape[end:]
    tokens = [each for each in _TOKEN.finditer(shape) if each[0] not in _FILLERS]
    if len(tokens) == 4 and re.match(r"[^\W\d_]+\.?,", shape):  # a weekday in another language
        del tokens[0]
    letters = "".join(_letter(each[0]) for each in tokens)
    numbers = [each.span() for each in tokens if each[0][0] == "0"]
    if letters == "8":
        start = numbers[0][0]
        letters, numbers = "422", [(start + a, start + b) for a, b in ((0, 4), (4, 6), (6, 8))]
    names = next((names for key, names in _FIELDS.items() if re.fullmatch(key, letters)), None)
    if names is None or _is_something_else(letters, shape.strip()):
        return None
    form.spans |= dict(zip(names, numbers, strict=True))
    form.month = next((MONTHS[each[0]] for each in tokens if each[0] in MONTHS), 1)
    form.is_open = names == ("day", "month", "year")
    return form


def _read_time(form: Form, time: re.Match[str], shape: str) -> int:
    """Fill in the time and its zone, and return where they end."""
    form.half = time.groupdict().get("half")
    matches = [time]
    zone = _ZONE.match(shape, time.end())
    if zone and zone["name"] not in MONTHS and zone["name"] not in _FILLERS:
        form.zone = zone["sign"] or zone["name"] or ""
        if zone["name"] == "etc/gmt":  # These names count the other way.
            form.zone = {"+": "-", "-": "+"}.get(form.zone, "utc")
        matches.append(zone)
    for match in matches:
        digits = (name for name, text in match.groupdict("").items() if text.startswith("0"))
        form.spans |= {name: match.span(name) for name in digits}
    return matches[-1].end()


def _letter(token: str) -> str:
    if token[0] == "0":
        return str(len(token)) if len(token) < 10 else "?"
    return "M" if token in MONTHS else token if token in ("q", "w") else "?"


def _is_something_else(letters: str, shape: str) -> bool:
    """Such as the decimal 2020.12, the version 1.2.10, or May 12 of no year."""
    if letters.isdigit() and ("," in shape.strip(", ") or ":" in shape) and shape[0] == "0":
        return True
    if letters in ("42", "14", "24"):
        return not re.search("[-/年년]", shape)
    if letters in ("112", "122", "212"):
        return "." in shape
    return letters == "M2" and not re.search("[-']", shape)
