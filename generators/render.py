"""The Jinja environment that every emitter uses."""

from functools import cache
from pathlib import Path

import jinja2

from generators import cpp


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(comment=cpp.comment, quoted=cpp.string)
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)
