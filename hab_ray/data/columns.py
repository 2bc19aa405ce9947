"""The one table of what a column can hold, and of the Korean and English headers for it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hab_ray.config import Settings, Target
from hab_ray.errors import SettingsError
from hab_ray.units import concentration_factor, is_unit, plain, stated_unit, without_brackets


@dataclass(frozen=True)
class Variable:
    english: str
    korean: str
    # A reading outside these bounds is a typing error or a placeholder.
    low: float
    high: float
    # Our unit's spellings.
    unit: str = ""
    headers: str = ""
    daily: bool = False
    # Other units, unless they are concentrations, and the factor that converts each to ours.
    factors: Mapping[str, float] = field(default_factory=dict)

    @property
    def own_unit(self) -> str:
        return self.unit.partition("|")[0]

    def factor(self, given: str, wanted: str) -> float | None:
        """What a number in the unit `given` is multiplied by, if it can be converted."""
        sizes = dict.fromkeys(map(plain, self.unit.split("|")), 1.0) | dict(self.factors)
        given, wanted = plain(given), plain(wanted)
        if {given, wanted} <= sizes.keys():
            return sizes[given] / sizes[wanted]
        return 1.0 if given == wanted else concentration_factor(given, wanted)


def _count(english: str, korean: str, headers: str) -> Variable:
    return Variable(english, korean, 0, 5e7, "cells/mL|cell/mL|cells", headers)


_CUBIC_FEET = {"cfs": 0.0283168, "ft3/s": 0.0283168}

# fmt: off
VARIABLES = {
    "cyanobacteria": _count(
        "cyanobacteria", "유해남조류 세포수",
        "cells|IEM_BGALAGE_CELL_CO|유해남조류|남조류 세포수|남조류|세포수|count|counts|cell count|"
        "cells/mL|cells per mL|cell density|cyano|cyano cells|cyanobacteria cells|"
        "cyanobacteria count|cyanobacteria cell count|cyanobacteria cells/mL|"
        "harmful cyanobacteria|total cyanobacteria|blue-green algae"),
    "water_temp": Variable(
        "water temperature", "수온", -2, 45, "°C|C",
        "IEM_WTRTP|temperature|temp|temp C|water temp C|wtemp"),
    "ph": Variable("pH", "pH", 2, 12.5, "", "IEM_PH|수소이온농도"),
    "oxygen": Variable(
        "dissolved oxygen", "용존산소", 0, 40, "mg/L", "IEM_DOC|DO|DO mg/L|용존산소량"),
    "turbidity": Variable("turbidity", "탁도", 0, 5_000, "NTU", "IEM_TUR|turb|turbidity NTU"),
    "chlorophyll": Variable(
        "chlorophyll-a", "클로로필-a", 0, 10_000, "mg/m3|μg/L|ug/L",
        "IEM_CHLA|Chl-a|chl|chl-a ug/L|클로로필|엽록소 a"),
    "secchi": Variable(
        "Secchi depth", "투명도", 0, 80, "m", "IEM_TRP|transparency|secchi m",
        factors={"cm": 0.01, "ft": 0.3048}),
    "nitrogen": Variable("total nitrogen", "총질소", 0, 200, "mg/L", "T-N|TN mg/L"),
    "phosphorus": Variable("total phosphorus", "총인", 0, 50, "mg/L", "T-P|TP mg/L"),
    "microcystis": _count("Microcystis", "마이크로시스티스", "IEM_BGALAGE_MICROSTS"),
    "anabaena": _count("Anabaena", "아나베나", "IEM_BGALAGE_ANBA|Dolichospermum"),
    "oscillatoria": _count("Oscillatoria", "오실라토리아", "IEM_BGALAGE_OSRTRIA"),
    "aphanizomenon": _count("Aphanizomenon", "아파니조메논", "IEM_BGALAGE_APZO"),
    "geosmin": Variable("geosmin", "지오스민", 0, 1e5, "ng/L", "IEM_GEOSM"),
    "mib": Variable("2-MIB", "2-MIB", 0, 1e5, "ng/L", "IEM_MIB2"),
    "microcystin": Variable(
        "microcystin-LR", "마이크로시스틴-LR", 0, 1e5, "μg/L|ug/L", "IEM_MICROSTLR"),
    "rain_mm": Variable(
        "rain", "강수량", 0, 2_000, "mm",
        "일강수량|sumRn|강우량|일강우량|rainfall|rainfall mm|precipitation|precipitation mm|precip|"
        "precip mm|prcp", daily=True, factors={"in": 25.4, "inch": 25.4, "inches": 25.4, "cm": 10}),
    "inflow": Variable(
        "inflow", "유입량", 0, 3e5, "m3/s", "총유입량", daily=True, factors=_CUBIC_FEET),
    "outflow": Variable(
        "outflow", "방류량", 0, 3e5, "m3/s", "총방류량|total outflow|discharge|flow|유량",
        daily=True, factors=_CUBIC_FEET),
    "water_level": Variable(
        "water level", "수위", -500, 6_000, "m", "댐수위|저수위",
        daily=True, factors={"ft": 0.3048}),
    "air_temp": Variable("air temperature", "기온", -70, 55, "°C|C", "평균기온|avgTa", daily=True),
    "wind": Variable(
        "wind speed", "풍속", 0, 80, "m/s", "평균 풍속|avgWs",
        daily=True, factors={"km/h": 1 / 3.6, "mph": 0.44704}),
    "sunshine": Variable(
        "sunshine", "일조시간", 0, 24, "h|hr", "합계 일조시간|sumSsHr", daily=True),
}

# Columns that say when and where. Each list starts with the header that wins if a table has two.
ROLES = {
    "date": "last_sample|CHCK_DE|조사일|조사일자|채수일|채수일자|측정일|측정일자|검사일자|"
            "sample date|sampling date|date sampled|collection date|date|일자|날짜|년/월/일|"
            "일시|tm|datetime|timestamp|관측일|관측일자|day|time|week",
    "station": "SWMN_CODE|station code|station id|site code|site id|지점코드|지점번호|"
               "측정소코드|조사지점코드|stnId|station|site|지점|조사지점|측정소|series|gauge|"
               "code|location",
    "name": "SWMN_NM|station name|site name|지점명|측정소명|조사지점명|stnNm|댐명|보명|"
            "name|lake|reservoir|weir",
    "name_ko": "name_ko",
    "place": "SWMN_DETAIL_NM|채수위치|sampling point",
    "river": "river",
    "river_order": "river_order",
    "log_cells": "log_cells",
    "simulated": "simulated",
    "ignore": "samples|DETAIL_ADRES|RIVER_LKMH_SE|분류|번호|순번|no|index|rowno|"
              "depth|수심|replicate|저수량|저수율|year|month|년도|월|회차",
}
# fmt: on

DAILY = {name for name, variable in VARIABLES.items() if variable.daily}


def fold(text: object) -> str:
    """Text without what typing changes: case, spacing, punctuation and full-width forms."""
    return re.sub(r"[\W_ㆍᆞ]+", "", unicodedata.normalize("NFKC", str(text)).casefold())


def _spellings() -> dict[str, str]:
    spellings = {fold(h): role for role, headers in ROLES.items() for h in headers.split("|")}
    for name, variable in VARIABLES.items():
        headers = (name, variable.english, variable.korean, *variable.headers.split("|"))
        spellings |= {fold(header): name for header in headers}
    return spellings


_MEANINGS = _spellings()
_RANKS = {spelling: rank for rank, spelling in enumerate(_MEANINGS)}


def label(variable: str) -> tuple[str, str]:
    """A variable's name for people, in English and in Korean."""
    known = VARIABLES.get("cyanobacteria" if variable == "cells" else variable)
    return (known.english, known.korean) if known else (variable, variable)


def nearest(wanted: str, names: Iterable[str]) -> str:
    """A sentence that suggests the name which `wanted` may be a slip for, if there is one."""
    spellings = {without_unit(name): name for name in names}
    close = difflib.get_close_matches(fold(wanted), spellings, n=1, cutoff=0.75)
    return f"Did you mean {spellings[close[0]]!r}? " if close else ""


def without_unit(header: str) -> str:
    return fold(without_brackets(header))


def is_api_field(header: str) -> bool:
    """NIER's API states no units, and its units are ours."""
    return header.upper().startswith("IEM_")


def converted_header(target: Target) -> str:
    """A header for values that are in the target's unit already, whatever its column states."""
    column = target.column
    if not is_unit(stated_unit(column)) and not is_api_field(column):
        return column
    return f"{without_brackets(column)} ({target.unit})"


@dataclass(frozen=True)
class Vocabulary:
    """The table of headers as the settings extend it. The target's column always means `cells`."""

    target: str
    extra: Mapping[str, str]

    @classmethod
    def of(cls, settings: Settings) -> "Vocabulary":
        column = settings.target.column
        given = {fold(header): meaning for header, meaning in settings.reading.columns.items()}
        named = given.get(fold(column), column)
        target = _MEANINGS.get(fold(named)) or _MEANINGS.get(without_unit(named)) or named
        if target in ROLES or not fold(column):
            raise SettingsError(f"target.column: {column!r} does not name a measurement")
        extra = {} if fold(column) in _MEANINGS else {fold(column): target}
        if (converted := converted_header(settings.target)) != column:
            extra[fold(converted)] = target
        for header, meaning in given.items():
            extra[header] = target if fold(meaning) == fold(named) else _known(meaning)
        return cls(target, extra)

    def meaning(self, header: str) -> str | None:
        """A role or a variable, by its own name even if it is the target."""
        spellings = fold(header), without_unit(header)
        given = next(filter(None, map(self.extra.get, spellings)), None)
        known = next(filter(None, map(_MEANINGS.get, spellings)), None)
        if given or known not in VARIABLES:
            return given or known
        # Oxygen in percent, or cyanobacteria by volume or weight, is some other measurement.
        unit = plain(stated_unit(header))
        by_amount = "cells" in VARIABLES[known].unit and re.search("m3/|g/", unit)
        return None if "%" in header or by_amount else known

    def rank(self, header: str) -> int:
        """Lower is better, among headers with one meaning. One that the settings name is best."""
        if fold(header) in self.extra or without_unit(header) in self.extra:
            return -1
        return _RANKS.get(fold(header), _RANKS.get(without_unit(header), 0))


def _known(meaning: str) -> str:
    known = meaning if meaning in ROLES else _MEANINGS.get(fold(meaning))
    if known is None:
        choices = ", ".join(["cells", *list(VARIABLES)[1:], "date", "station", "name", "ignore"])
        raise SettingsError(f"reading.columns: {meaning!r} is not one of {choices}")
    return known
