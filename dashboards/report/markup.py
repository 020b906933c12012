"""A block of the report that has a template of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from arcsweep.results.tables import Table

TEMPLATES = Path(__file__).with_name("templates")

_JINJA = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)
_JINJA.filters["class_name"] = lambda value: type(value).__name__


@dataclass(frozen=True)
class Markup:
    """HTML in which all text has been escaped."""

    html: str
    tables: Sequence[Table] = ()  # The tables that it shows. The report writes the files that it links to.

    @classmethod
    def render(cls, template: str, tables: Sequence[Table] = (), **values: object) -> Self:
        """Fill the template with this file name with `values`."""
        return cls(_JINJA.get_template(template).render(values), tables)
