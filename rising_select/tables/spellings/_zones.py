"""Time zones by name."""

import zoneinfo
from functools import cache

import numpy as np
import pandas as pd

#: Hours ahead of UTC. "IST" is not here, since India, Ireland and Israel all use it.
_NAMES = {-10.0: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt"}
_NAMES |= {-4: "edt", -3: "brt", 0: "utc z gmt wet", 1: "cet mez bst west", 2: "cest mesz eet sast"}
_NAMES |= {3: "eest msk", 8: "sgt hkt awst", 9: "jst kst", 9.5: "acst", 10: "aest", 10.5: "acdt"}
_NAMES |= {11: "aedt", 12: "nzst", 13: "nzdt"}
_HOURS = {name: hours for hours, names in _NAMES.items() for name in names.split()}
_PLACES = {"et": "new_york", "ct": "chicago", "mt": "denver", "pt": "los_angeles"}


def is_known(zone: str) -> bool:
    return zone == "+" or zone in _HOURS or _place(zone) is not None


def is_utc(zone: str) -> bool:
    return _HOURS.get(zone) == 0


def in_utc(times: np.ndarray, zone: str) -> np.ndarray:
    """From the times on the clocks of a zone. In an unknown one they stay as they are."""
    place = _place(zone)
    if place is None:
        return times - np.timedelta64(round(60 * _HOURS.get(zone, 0)), "m")
    is_summer = np.ones(len(times), bool)  # for the hour that comes twice
    local = pd.DatetimeIndex(times).tz_localize(place, is_summer, nonexistent="shift_forward")
    return local.tz_convert(None).to_numpy()


def _place(zone: str) -> str | None:
    if zone in _PLACES:
        zone = f"america/{_PLACES[zone]}"
    return _all_places().get(zone) if "/" in zone else None


@cache
def _all_places() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}
