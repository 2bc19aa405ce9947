"""Everything that people read, in English and Korean at once. The sentences are in words/."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from importlib import resources
from typing import Literal

from markupsafe import Markup, escape

from hab_ray.config import Target
from hab_ray.data.columns import label
from hab_ray.data.notes import printable
from hab_ray.data.record import Station
from hab_ray.data.stations import RIVERS_KO
from hab_ray.forecasting.words import SECTIONS

Language = Literal["en", "ko"]

# Not strftime's, which follow the machine's locale.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Text:
    """Plain text. A template escapes it and holds both languages, of which the page shows one."""

    en: str
    ko: str

    def __getitem__(self, language: Language) -> str:
        return self.ko if language == "ko" else self.en

    def __html__(self) -> Markup:
        if self.en == self.ko:
            return escape(self.en)
        return Markup('<span lang="en">{}</span><span lang="ko">{}</span>').format(self.en, self.ko)


_FILES = [
    tomllib.loads(file.read_text(encoding="utf-8"))
    for file in resources.files(__package__).joinpath("words").iterdir()
    if file.name.endswith(".toml")
]
WORDS = {
    f"{section}.{key}": Text(*both)
    for sections in (SECTIONS, *_FILES)
    for section, entries in sections.items()
    for key, both in entries.items()
}


def say(key: str, **values: object) -> Text:
    """The sentence under `key`, or under `<key>_one` if there is one and `n` is 1."""
    words = WORDS.get(f"{key}_one", WORDS[key]) if values.get("n") == 1 else WORDS[key]

    def filled(language: Language) -> str:
        own = {name: v[language] if isinstance(v, Text) else v for name, v in values.items()}
        return words[language].format(**own)

    return Text(filled("en"), filled("ko"))


def join(parts: Iterable[Text], between: str = ", ") -> Text:
    parts = list(parts)
    return Text(between.join(part.en for part in parts), between.join(part.ko for part in parts))


def as_given(text: str, korean: str | None = None) -> Text:
    """A user's own text, without the codes that a terminal would obey or that reverse a line."""
    return Text(printable(text), printable(korean or text))


def day(when: date) -> Text:
    return Text(f"{when.day} {_MONTHS[when.month - 1]}", f"{when.month}월 {when.day}일")


def short_day(when: date) -> Text:
    return Text(day(when).en, f"{when.month}/{when.day}")


def full_day(when: date) -> Text:
    return Text(f"{day(when).en} {when.year}", f"{when.year}년 {day(when).ko}")


def station_name(station: Station) -> Text:
    return as_given(station.name, station.name_ko)


def river_name(river: str) -> Text:
    return as_given(river, RIVERS_KO.get(river))


def level_name(level: str) -> Text:
    return WORDS.get(f"level.{level}") or as_given(level)


def variable_name(variable: str) -> Text:
    return as_given(*label(variable))


def target_name(target: Target) -> Text:
    return say("page.cyanobacteria") if target.column == "cells" else variable_name(target.column)


def unit_name(target: Target) -> Text:
    return Text("cells/mL", "세포/mL") if target.unit == "cells/mL" else as_given(target.unit)


def values_name(target: Target) -> Text:
    """What the target's measurements are called, in the plural."""
    return say("word.counts" if target.column == "cells" else "word.values")
