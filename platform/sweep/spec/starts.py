"""The starting model of a sweep that borrows: the recipe that the sweep records, and where the home keeps the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from arcsweep.annotation.seen import Seen
from arcsweep.config import Config
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.lending import lent_trees
from arcsweep.corpora.ud import read_treebank
from arcsweep.errors import InputError
from arcsweep.files.arrays import Arrays, read_folder, write_folder
from arcsweep.files.hashes import digest
from arcsweep.files.writing import replacing
from arcsweep.model.manifest import PARSER_FOLDER, SEEN_FILE
from arcsweep.treebank import Treebank
from platform.store.home import Home

# A starting model is not made if that is predicted to take more than this share of a time budget.
MOST_SHARE_OF_BUDGET = 0.3
_RECIPE_FILE = "recipe.json"


def trees_hash(trees: Treebank) -> str:
    """Return a hash of all that a starting model learns from some trees."""
    return digest(trees.digest(), trees.morphology_digest())


class StartRecipe(Config):
    """All that defines a starting model."""

    # A hash of its family, its config, its encoder and its trees. Sweeps with the same key share one model.
    key: str
    family: str
    config: dict[str, Any]
    # The UD treebanks that it learns from, by their names as `--corpus ud:` takes them.
    lenders: list[str]
    # Their licences, by their names as sources.
    licences: dict[str, str]
    # The most words that it takes from them.
    most_words: int
    # The hash of the trees that it takes.
    data: str
    # Whether it was planned for a cluster with a GPU.
    has_gpu: bool
    # The predicted seconds by the clock in which it is made.
    seconds: float

    @property
    def sources(self) -> str:
        """The treebanks that it learns from, for a message."""
        return " and ".join(self.lenders)

    def fits_in(self, budget_seconds: float) -> bool:
        """Return whether making the model leaves enough of a time budget."""
        return self.seconds <= MOST_SHARE_OF_BUDGET * budget_seconds


@dataclass(frozen=True)
class StartingModel:
    """A starting model's place in a home. It is in no registry, so no command parses with it.

    Attributes:
        recipe: What defines it.
        folder: Its folder, which exists only once the model is whole.
        store: Where its lenders are found.
        was_kept: Whether the home had it when the sweep was planned.
    """

    recipe: StartRecipe
    folder: Path
    store: Store
    was_kept: bool

    @classmethod
    def in_home(cls, home: Home, store: Store, recipe: StartRecipe) -> Self:
        folder = home.starts / recipe.key
        return cls(recipe, folder, store, was_kept=folder.exists())

    @property
    def state_folder(self) -> Path:
        """The folder from which its training goes on after an interruption."""
        return self.folder.with_suffix(".state")

    @property
    def lock_file(self) -> Path:
        """The file that a sweep locks while it makes the model."""
        return self.folder.with_suffix(".lock")

    def trees(self) -> Treebank:
        """Read the trees that it learns from. Raise `InputError` if they are not those of its recipe."""
        recipe = self.recipe
        trees = lent_trees([read_treebank(name, self.store) for name in recipe.lenders], recipe.most_words)
        if trees_hash(trees) != recipe.data:
            raise InputError(f"the trees of {recipe.sources} changed since the sweep began.")
        return trees

    def keep(self, parser_files: Arrays, trees: Treebank) -> None:
        """Write the model into the home, with a record of what it learnt from."""
        with replacing(self.folder, shared=True) as new:
            write_folder(parser_files, new / PARSER_FOLDER)
            (new / SEEN_FILE).write_text(Seen().including(trees).model_dump_json(), encoding="utf-8")
            (new / _RECIPE_FILE).write_text(self.recipe.model_dump_json(indent=2), encoding="utf-8")

    def weights(self) -> Arrays:
        """Read the files of its parser."""
        return read_folder(self.folder / PARSER_FOLDER)

    def seen(self) -> Seen:
        """Read its record of the sentences that it learnt from."""
        return Seen.model_validate_json((self.folder / SEEN_FILE).read_bytes())
