"""The unit that a header states, and how a concentration in one unit reads in another."""

import re
import unicodedata
from functools import lru_cache

_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
FAHRENHEIT = ("°f", "f", "degf")

_SCALE = r"log(?![iy])|thousand|million|천 ?(?:세포|개|cell)|[x×*] ?10|\b10(?:\^|00|[2-9]\b)"
# As in "thousand cells/mL", but not an amount such as "1 million" or "1000".
_MULTIPLIER = re.compile(r"(?<!\d )(?<!\S)(?:thousands?|millions?|천|[x×*]10\S*|10\^?[2-9])$")
_COUNTED = (
    "c[eé]l[a-z수]{0,5}|zellen|counts?|total|number|no|ind|of|[cnz#]|"
    "세포수?|개체수?|개|셀|細胞|[个個]"
)
# Applied in this order.
_RESPELLINGS = {
    r"μ|\bmc(?=g)|micro(?=g|l)": "u",
    r"milli(?=g|l)": "m",
    r"grams?\b": "g",
    r"^in (?=.)|\*$": "",
    r"(?<=[a-z])\.(?=[mu]?[lm]\^?[-\u2010-\u2015\u2212]\d)": " ",
    r"(?<=[a-z])\.|(?<=\d),(?=\d)": "",
    r"\b1 ?ml\b|\bcc\b": "ml",
    r"lit(?:re|er)s?\b|\bltr?\b": "l",
    r"\bper\b": "/",
    r"\b([mu]?l)\^?[-\u2010-\u2015\u2212]1\b": r"/\1",
    r"\bm\^?[-\u2010-\u2015\u2212]3\b": "/m3",
    r"^ppb\b": "ug/l",
    r"^ppm\b": "mg/l",
    # As in "ug Chl a/L" and "ug/L MC-LR eq.", words beside a unit are dropped, unless they scale.
    r"^([mun]?g) [a-z -]+/": r"\1/",
    rf"(/ ?[mu]?l) (?!.*(?:/|{_SCALE})).*": r"\1",
    r"[\s·⋅]+|(?<=m)\^": "",
    rf"^(?:{_COUNTED}){{0,4}}(?=/)": "cells",
}
_AMOUNTS: dict[str, dict[str, float]] = {
    "number": {"cells": 1},
    "mass": {"g": 1e9, "mg": 1e6, "ug": 1e3, "ng": 1},
    "volume": {"cm3": 1e12, "mm3": 1e9, "um3": 1},
}
_MICROLITRES = {"ul": 1, "ml": 1e3, "cm3": 1e3, "100ml": 1e5, "l": 1e6, "m3": 1e9}
# Anything else in brackets, such as "total" or "surface", is a remark.
_UNIT_SIGNS = re.compile(
    rf"/\d*(?:[mudc]?l|[cmd]?m[23]|k?g|gal(?:lon)?|oz)(?![a-z])|^rfu$|{_SCALE}"
)


def without_brackets(header: str) -> str:
    return _BRACKETED.sub("", unicodedata.normalize("NFKC", header)).strip()


def stated_unit(header: str) -> str:
    """What the brackets say that looks like a unit, or else the last of it all."""
    bracketed = ";".join(_BRACKETED.findall(unicodedata.normalize("NFKC", header).casefold()))
    parts = [part.strip() for part in re.split(r"[;:]|,(?!\d{3})", bracketed)]
    return " ".join(filter(is_unit, parts)) or parts[-1]


def ends_in_other_unit(header: str, wanted: str) -> bool:
    """Whether it ends in another unit outside brackets, as "Count cells/L" or "x1000" does."""
    words = re.split(r"[\s_,]+", without_brackets(header).casefold().replace("/", " /"))
    for ending in (" ".join(words[-count:]) for count in (3, 2, 1)):
        if _is_concentration(ending):
            scaled = re.search(_SCALE, " ".join(words))
            factor = concentration_factor(ending, wanted)
            return factor is not None and (factor != 1 or bool(scaled))
    return _is_concentration(wanted) and bool(re.search(r"(?:\bx|×) ?10+$", " ".join(words)))


@lru_cache(256)
def plain(unit: str) -> str:
    """One spelling for "cell/L", "cells per litre" and "cells L⁻¹"."""
    unit = " ".join(unicodedata.normalize("NFKC", unit).casefold().split())
    for pattern, respelling in _RESPELLINGS.items():
        unit = re.sub(pattern, respelling, unit)
    return unit


def is_unit(text: str) -> bool:
    return bool(_UNIT_SIGNS.search(plain(text)))


def is_only_unit(text: str) -> bool:
    """Whether it is a concentration or a temperature's scale, and nothing else."""
    return plain(text) in FAHRENHEIT or _is_concentration(text)


def unit_below(cell: str) -> str:
    """What may be the unit in a header's lowest row, as in "Total (cells/mL)" or "mean mg/L"."""
    unit = stated_unit(cell) or cell
    last = unit.rpartition(" ")[2]
    is_worded = is_only_unit(last) and not is_only_unit(unit)
    return last if is_worded and not re.search(_SCALE, unit.casefold()) else unit


def other_cell_unit_in(text: str, wanted: str) -> str | None:
    """A unit of cells anywhere in a sentence, unless `wanted` is among them."""
    words = re.sub(r"[()\[\]:;,]", " ", unicodedata.normalize("NFKC", text)).split()
    starts = [
        at for at, word in enumerate(words) if re.match("c[eé]l|zellen|세포", word.casefold())
    ]
    for at in starts:
        if at and _MULTIPLIER.search(" ".join(words[max(at - 2, 0) : at]).casefold()):
            return " ".join(words[at - 1 : at + 1])
    runs = (" ".join(words[at : at + size]) for at in starts for size in (3, 2, 1))
    found = {factor: run for run in runs if (factor := concentration_factor(run, wanted))}
    return None if 1 in found else next(iter(found.values()), None)


def with_volume(unit: str) -> str:
    """A bare "cells" is taken to be per mL."""
    return unit if is_unit(unit) else f"{unit}/mL"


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


def _is_concentration(text: str) -> bool:
    return concentration_factor(text, text) is not None
