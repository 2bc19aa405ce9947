"""The unit that a header states, and how a concentration in one unit reads in another."""

import re
import unicodedata

BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")

# Applied in this order.
_RESPELLINGS = {
    r"[\s^·⋅]+|(?<=[a-z])\.|(?<=\d),(?=\d)|[,;].*": "",
    r"μ": "u",
    r"millilit(?:re|er)s?$": "ml",
    r"lit(?:re|er)s?$": "l",
    r"per(?=\d*[mu]?l$|c?m3$)": "/",
    r"([mu]?l)[-\u2212]1$": r"/\1",
    r"m[-\u2212]3$": "/m3",
    r"^ppb$": "ug/l",
    r"^ppm$": "mg/l",
    r"^(?:cells?|counts?|no?|#|세포수?|개|zellen|cellules|c[eé]l(?:ulas)?)?(?=/)": "cells",
}
_AMOUNTS: dict[str, dict[str, float]] = {
    "number": {"cells": 1},
    "mass": {"g": 1e9, "mg": 1e6, "ug": 1e3, "ng": 1},
    "volume": {"cm3": 1e12, "mm3": 1e9, "um3": 1},
}
_MICROLITRES = {"ul": 1, "ml": 1e3, "cm3": 1e3, "100ml": 1e5, "l": 1e6, "m3": 1e9}
# Anything else in brackets, such as "total" or "surface", is a remark.
_UNIT_SIGNS = re.compile(r"/|^rfu$|^log|^[x×*]?10{2,}|^[x×*]10|thousand|million")


def stated_unit(header: str) -> str:
    units = sorted(BRACKETED.findall(unicodedata.normalize("NFKC", header)), key=is_unit)
    return units[-1].casefold().replace(" ", "") if units else ""


def plain(unit: str) -> str:
    """One spelling for "cell/L", "cells per litre" and "cells L⁻¹"."""
    unit = unicodedata.normalize("NFKC", unit).casefold()
    for pattern, respelling in _RESPELLINGS.items():
        unit = re.sub(pattern, respelling, unit)
    return unit


def is_unit(text: str) -> bool:
    return bool(_UNIT_SIGNS.search(plain(text)))


def concentration_factor(given: str, wanted: str) -> float | None:
    """What a number in `given` is multiplied by, or None if the two are not of one kind."""
    (amount, _, volume), (to_amount, _, to_volume) = (
        plain(unit).partition("/") for unit in (given, wanted)
    )
    if {volume, to_volume} <= _MICROLITRES.keys():
        for sizes in _AMOUNTS.values():
            if {amount, to_amount} <= sizes.keys():
                more = sizes[amount] * _MICROLITRES[to_volume]
                return more / (sizes[to_amount] * _MICROLITRES[volume])
    return None
