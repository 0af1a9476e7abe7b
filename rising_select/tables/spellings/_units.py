"""The units, scales and currencies that may stand beside a number."""

from collections.abc import Collection


def _table(sizes: dict[str, float]) -> dict[str, float]:
    """Names of more than one letter also get their plural."""
    singular = {name: size for names, size in sizes.items() for name in names.split()}
    return {f"{name}s": size for name, size in singular.items() if len(name) > 1} | singular


SCALES = _table(
    {"k thousand": 1e3, "lakh lac": 1e5, "mn mio million": 1e6, "crore": 1e7}
    | {"bn billion": 1e9, "tn trillion": 1e12, "千": 1e3, "万": 1e4, "億 亿": 1e8}
)
#: These are scales beside a currency or other scales, and units elsewhere.
SHORT_SCALES = {"m": 1e6, "mm": 1e6, "b": 1e9, "t": 1e12}
#: Hundredths of a currency.
CENTS = frozenset({"p", "c", "ct", "cts", "cent", "pence", "¢"})
_DAY = 86_400.0
_TIMES = {"ns": 1e-9, "us μs": 1e-6, "ms millisecond": 1e-3, "s sec second": 1.0}
_TIMES |= {"min minute": 60.0, "h hr hour": 3600.0, "d day": _DAY, "wk week": 7 * _DAY}
_TIMES |= {"mo month": 30.4375 * _DAY, "yr year": 365.25 * _DAY}
_CLOCK = _table(_TIMES | {"m": 60.0})
_CALENDAR = _table(_TIMES | {"w": 7 * _DAY, "m": 30.4375 * _DAY, "y": 365.25 * _DAY})
_CALENDAR = {name: size for name, size in _CALENDAR.items() if size >= _DAY}
#: Units that convert into each other. Each family has a unit of size 1.
_FAMILIES = [
    _CLOCK,
    _CALENDAR | {"second": 1.0},
    _table(_TIMES | {"w": 7 * _DAY, "y": 365.25 * _DAY}),
    _table(
        {"g gr gram": 1.0, "μg ug mcg": 1e-6, "mg": 1e-3, "kg kilo kilogram": 1e3, "t tonne": 1e6}
        | {"oz ounce": 28.349523125, "lb pound": 453.59237, "stone": 6350.29318}
    ),
    _table(
        {"cm": 1.0, "nm": 1e-7, "μm um": 1e-4, "mm": 0.1, "m meter metre": 100.0}
        | {"km kilometer kilometre": 1e5, 'in inch inches " ′′': 2.54, "ft foot feet ' ′": 30.48}
        | {"yd yard": 91.44, "mi mile": 160_934.4}
    ),
    _table({"ml cc": 1.0, "cl": 10.0, "dl": 100.0, "l liter litre": 1e3, "m3": 1e6}),
    _table(
        {"m2 sqm": 1.0, "cm2": 1e-4, "km2": 1e6, "ha hectare": 1e4}
        | {"ft2 sqft": 0.09290304, "acre": 4046.8564224}
    ),
    _table(
        {"byte b": 1.0, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
        | {"kib": 2.0**10, "mib": 2.0**20, "gib": 2.0**30, "tib": 2.0**40}
    ),
    _table({"km/h kph kmh": 1.0, "m/s": 3.6, "mph": 1.609344, "knot": 1.852}),
    _table({"bps": 1.0, "kbps": 1e3, "mbps": 1e6, "gbps": 1e9}),
    _table({"w watt": 1.0, "milliwatt": 1e-3, "kw": 1e3, "megawatt": 1e6, "gw": 1e9, "hp": 745.7}),
    _table({"wh": 1.0, "milliwatthour": 1e-3, "kwh": 1e3, "mwh": 1e6, "gwh": 1e9}),
    _table({"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}),
    _table({"% percent pct": 1.0, "‰": 0.1}),
    {"°c": 1.0},
    {"°f": 1.0},
]
UNITS = frozenset(name for family in _FAMILIES for name in family)
_BY_CASE = {"MW": "megawatt", "mW": "milliwatt", "mWh": "milliwatthour"}
_SIGNS = {"usd": "$", "us$": "$", "eur": "€", "euro": "€", "gbp": "£", "jpy": "¥", "inr": "₹"}
_SIGNS |= {"rs": "₹", "krw": "₩", "rub": "₽", "brl": "r$", "pln": "zł"}
_CODES = "chf cad aud nzd cny rmb hkd sgd sek nok dkk czk huf mxn zar kr c$ a$ hk$ ca$ au$ rp"
_CODES += " ₺ ₱ ₫ ₪ ₴ ฿ ₦ ₡ ₲ ₵ ₸"
CURRENCIES = _SIGNS | {each: each for each in (*_SIGNS.values(), *_CODES.split())}


def unit_name(written: str) -> str:
    """Letter case counts only where it means another size."""
    if written in _BY_CASE:
        return _BY_CASE[written]
    name = written.casefold().replace(" ", "").replace(".", "")
    return name.removesuffix("s") if len(name) > 3 and name not in UNITS else name


def factor(unit: str, goal: str, beside: Collection[str]) -> float | None:
    """How many of `goal` make one `unit`; None if that is unknown.

    The units `beside` them tell whether "m" is a metre, a minute or a month.
    """
    families = [each for each in _FAMILIES if unit in each and goal in each]
    known = [sum(name in family for name in beside) for family in families]
    factors = {
        family[unit] / family[goal]
        for family, count in zip(families, known, strict=True)
        if count == max(known)
    }
    return factors.pop() if len(factors) == 1 else None


def total(parts: list[tuple[float, str]]) -> tuple[float, str] | None:
    """The sum of amounts in ever smaller units, and its unit."""
    for family in _FAMILIES:
        sizes = [family.get(unit, 0.0) for _, unit in parts]
        if all(sizes) and sizes == sorted(set(sizes), reverse=True):
            name = next(name for name in reversed(family) if family[name] == 1 and name[1:])
            return sum(amount * family[unit] for amount, unit in parts), name
    return None
