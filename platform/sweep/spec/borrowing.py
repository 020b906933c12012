"""Settles whether a new sweep borrows, and what its starting model is."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.lending import lent_trees
from arcsweep.corpora.licences import NOT_STATED
from arcsweep.corpora.ud import treebank_names
from arcsweep.errors import InputError
from arcsweep.family import Costed, find_family
from arcsweep.files.hashes import digest, folder_hash
from arcsweep.nn.encoders import check_encoder
from platform.store.home import Home
from platform.sweep.spec.encoders import EncoderHardware
from platform.sweep.spec.lenders import LenderSearch
from platform.sweep.spec.option_values import AUTOMATIC
from platform.sweep.spec.settings import Spec
from platform.sweep.spec.starts import MOST_SHARE_OF_BUDGET, StartingModel, StartRecipe, trees_hash
from search_spaces.borrowing import BorrowingSection
from search_spaces.catalogue import catalogue

log = logging.getLogger(__name__)


def with_start(
    home: Home, spec: Spec, named_encoder: str | None, hardware: EncoderHardware, may_download: bool
) -> Spec:
    """Give a new sweep the starting model that `--borrow` allows. Under `auto`, it says why if it goes on without.

    Args:
        home: Where starting models are kept.
        spec: The sweep.
        named_encoder: The encoder that the user named for the teacher's family, if any.
        hardware: What the starting model would be trained on.
        may_download: Whether a lender may be downloaded.

    Raises:
        InputError: The user asked to borrow, and that cannot be done.
    """
    section = spec.spaces.borrowing
    is_asked = spec.request.asks_to_borrow
    if not (section and (is_asked or _is_worth_trying(spec, section))):
        return spec
    store = home.store(spec.request.data, may_download)
    try:
        start = StartingModel.in_home(home, store, _Recipes(spec, section, store).recipe(named_encoder, hardware))
        _check_time(start, spec)
    except InputError as error:
        if is_asked:
            raise InputError(f"--borrow: {str(error).rstrip('.')}.") from None
        log.warning("The sweep goes on without a starting model: %s.", str(error).rstrip("."))
        return spec
    if not is_asked and set(spec.licences.corpus.values()) == {NOT_STATED}:
        log.info(
            "This corpus states no licence, so a model that borrows takes on that of its lenders: %s. "
            "To avoid that, state yours with --licence, or give --borrow none.",
            " and ".join(dict.fromkeys(start.recipe.licences.values())),
        )
    return spec.starting_from(start)


def _is_worth_trying(spec: Spec, section: BorrowingSection) -> bool:
    inputs = spec.inputs
    is_small = len(inputs.train) <= section.most_sentences
    has_other_aim = inputs.parent or inputs.corpus.synthetic or spec.request.sizes
    trains_family = catalogue().teacher.name in spec.systems
    return spec.request.borrow == AUTOMATIC and is_small and trains_family and not has_other_aim


def _check_time(start: StartingModel, spec: Spec) -> None:
    if start.was_kept or start.recipe.fits_in(spec.seconds_left):
        return
    minutes = start.recipe.seconds / 60
    raise InputError(
        f"making one takes about {minutes:.0f} minutes, once for each home. "
        f"Give --time-budget {math.ceil(minutes / MOST_SHARE_OF_BUDGET)}m or more, or none"
    )


@dataclass(frozen=True)
class _Recipes:
    """Writes the recipe of one sweep's starting model. Each method raises `InputError` if there can be none."""

    spec: Spec
    section: BorrowingSection
    store: Store

    def recipe(self, named_encoder: str | None, hardware: EncoderHardware) -> StartRecipe:
        teacher = catalogue().teacher
        if teacher.name not in self.spec.systems:
            raise InputError(f"it starts a {teacher.title}, which this sweep does not train")
        lenders = self._lenders()
        trees = lent_trees(list(lenders.values()), self.section.words)
        has_gpu = hardware.device == "cuda"
        settings = {"encoder": named_encoder or self.section.encoder} | self.section.for_device(has_gpu).start
        config = find_family(teacher.family).config_type(**settings)
        values = config.model_dump()
        check_encoder(values["encoder"])
        assert isinstance(config, Costed)
        data = trees_hash(trees)
        return StartRecipe(
            key=digest(teacher.family, config.identity(values), _hash_of_folder(values["encoder"]), data),
            family=teacher.family,
            config=values,
            lenders=list(lenders),
            licences=self._licences(lenders),
            most_words=self.section.words,
            data=data,
            has_gpu=has_gpu,
            seconds=config.training_seconds(len(trees.heads), 0) / hardware.speed_up,
        )

    def _lenders(self) -> dict[str, Corpus]:
        option = self.spec.request.borrow
        own_licences = list(dict.fromkeys(self.spec.licences.corpus.values())) if option == AUTOMATIC else None
        search = LenderSearch(self.store, self.spec.inputs.corpus, own_licences)
        names = treebank_names(option)
        return search.named(names) if names else search.among(self.section.lenders)

    def _licences(self, lenders: dict[str, Corpus]) -> dict[str, str]:
        """Return the licences that the lenders' files state, or else those that the section lists."""
        return {
            source: self.section.lenders.get(name, licence) if licence == NOT_STATED else licence
            for name, lender in lenders.items()
            for source, licence in lender.licences.items()
        }


def _hash_of_folder(encoder: str) -> str | None:
    """An encoder in a user's folder may change, and keep its name."""
    folder = Path(encoder)
    return folder_hash(folder) if folder.is_absolute() else None
