"""A block with a template of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from arcsweep.results.tables import Table

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)


@dataclass(frozen=True)
class Markup:
    html: str  # Its text is escaped already.
    tables: Sequence[Table] = ()  # Those that it shows, and links the files of.

    kind = "markup"

    @classmethod
    def of(cls, template: str, tables: Sequence[Table] = (), **values: object) -> Self:
        return cls(_TEMPLATES.get_template(template).render(values), tables)
