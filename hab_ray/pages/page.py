"""A template as one HTML file that holds its own style, scripts and data, and may load nothing."""

import base64
import hashlib
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hab_ray.pages import rounding, text
from hab_ray.pages.text import Language, Text

# Observable Plot 0.6.19 and the D3 7.9.2 that it needs, as published on npm.
LIBRARIES = {"d3.LICENSE": "d3.min.js", "plot.LICENSE": "plot.umd.min.js"}


def render(name: str, title: Text, language: Language | None, /, **content: object) -> str:
    """With no `language`, the page opens in the reader's own."""
    script = _script(name)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        _environment()
        .get_template(f"{name}.html")
        .render(title=title, language=language, script=Markup(script), digest=digest, **content)
    )


@cache
def _script(name: str) -> str:
    def read(*path: str) -> str:
        return resources.files(__package__).joinpath(*path).read_text(encoding="utf-8")

    libraries = (
        f"/*\n{read('vendor', licence)}*/\n{read('vendor', code)}"
        for licence, code in LIBRARIES.items()
    )
    return "\n".join([*libraries, read("templates", "page.js"), read("templates", f"{name}.js")])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["say"] = text.say
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    for function in (text.day, text.short_day, text.full_day, text.level_name, text.river_name):
        environment.filters[function.__name__] = function
    environment.filters |= {
        name: getattr(rounding, name) for name in ("amount", "chance", "exact", "gain", "score")
    }
    return environment
