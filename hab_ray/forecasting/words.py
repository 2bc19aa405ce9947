"""The words for notices, levels and drivers, by section and key, in English and Korean."""

import tomllib
from importlib import resources

_FILE = resources.files(__package__).joinpath("words.toml")
SECTIONS: dict[str, dict[str, list[str]]] = tomllib.loads(_FILE.read_text(encoding="utf-8"))


def english(section: str) -> dict[str, str]:
    return {key: both[0] for key, both in SECTIONS[section].items()}
