"""What the report needs to know of the parser systems, so that it need not name any.

These protocols describe `search_spaces.catalogue.catalogue()`, which the commands pass in.
"""

from typing import Protocol


class SystemFacts(Protocol):
    """What is known of one system, which is a parser family with some of its keys fixed."""

    @property
    def name(self) -> str:
        """The name that `--task` takes."""

    @property
    def family(self) -> str:
        """The name of its parser family."""

    @property
    def title(self) -> str:
        """What to call it in a sentence, after "the"."""

    @property
    def section(self) -> str:
        """The name of its section in a space file."""

    @property
    def is_baseline(self) -> bool:
        """Whether it is there only for comparison."""

    @property
    def mappers_when_alone(self) -> bool:
        """Whether its own task fits mappers too."""


class SystemCatalogue(Protocol):
    """Finds systems by name, or by the part that they play in sweeps."""

    def entry(self, name: str) -> SystemFacts:
        """Return the facts about a system, even one that is not installed."""

    @property
    def reference(self) -> SystemFacts:
        """The parser that the mapper paper used."""

    @property
    def teacher(self) -> SystemFacts:
        """The most accurate parser, which has a pretrained encoder."""

    @property
    def for_tiny_corpora(self) -> SystemFacts:
        """The parser whose task draws learning curves."""
