"""The section `borrow` of a search space, which says how a starting model is made and then fine-tuned."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt

from arcsweep.config import Config
from arcsweep.family import find_family
from arcsweep.files.yaml_files import read_yaml
from search_spaces.catalogue import catalogue

_DEFAULTS_FILE = Path(__file__).with_name("optional") / "borrow.yaml"


class BorrowingSection(Config):
    """The starting model is of the teacher's family, so `start` and each of the `tunings` have that one's keys."""

    # The most training sentences of a corpus that borrows without being asked.
    most_sentences: PositiveInt
    # The licence of each UD treebank that may lend, the most useful first.
    lenders: dict[str, str] = Field(min_length=1)
    # The most words that the starting model learns from. The lenders get equal shares.
    words: PositiveInt
    # The starting model's encoder, unless the sweep names one for the teacher's family.
    encoder: str
    # The starting model's settings.
    start: dict[str, Any]
    # For each trial that fine-tunes the starting model, the settings that differ from its own. The best comes first.
    tunings: list[dict[str, Any]] = Field(min_length=1)
    # Further such trials, of which a time budget gets as many as shorten none before them.
    further_tunings: list[dict[str, Any]] = []
    # What replaces `start` or `tunings` if trials get a GPU.
    on_gpu: dict[Literal["start", "tunings"], Any]

    @classmethod
    def read(cls, written: object, where: str) -> Self:
        """Check a space's section. A key that it lacks has its default, and one that it has holds on any device."""
        if isinstance(written, dict):
            defaults = read_yaml(_DEFAULTS_FILE)["borrow"]
            on_gpu = {key: value for key, value in defaults["on_gpu"].items() if key not in written}
            if "tunings" in written:
                del defaults["further_tunings"]
            written = defaults | {"on_gpu": on_gpu} | written
        section = cls.check(written, where)
        section._check_settings(where)
        section.for_device(has_gpu=True, where=f"{where}: on_gpu")._check_settings(f"{where}: on_gpu")
        return section

    def for_device(self, has_gpu: bool, where: str = "borrow") -> Self:
        """Return the section with the `start` and the `tunings` of a sweep whose trials get a GPU, or do not."""
        values = self.model_dump()
        return self.check(values | values["on_gpu"], where) if has_gpu else self

    def _check_settings(self, where: str) -> None:
        config_type = find_family(catalogue().teacher.family).config_type
        config_type.check(self.start, f"{where}: start")
        for tuning in [*self.tunings, *self.further_tunings]:
            config_type.check(self.start | tuning, f"{where}: tunings")
