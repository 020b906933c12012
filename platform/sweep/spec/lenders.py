"""Chooses the treebanks that may lend their trees to a sweep's starting model."""

import logging
from dataclasses import dataclass, replace

from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Store, Unreachable
from arcsweep.corpora.lending import shares_sentences
from arcsweep.corpora.licences import NOT_STATED, adds_no_terms
from arcsweep.corpora.ud import read_treebank
from arcsweep.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LenderSearch:
    """Looks for the lenders of one corpus.

    Attributes:
        store: Where treebanks are found, or downloaded to.
        corpus: The corpus that borrows.
        own_licences: The licences that a lender may add no terms to, or None if the user has asked for any.
    """

    store: Store
    corpus: Corpus
    own_licences: list[str] | None

    def named(self, names: list[str]) -> dict[str, Corpus]:
        """Read the treebanks that the user named. Raise `InputError` if the corpus is a part of one."""
        lenders = {name: read_treebank(name, self.store) for name in names}
        for name, lender in lenders.items():
            if shares_sentences(lender, self.corpus):
                raise InputError(f"{name} has sentences of this corpus, whose scores it would flatter")
        return lenders

    def among(self, listed: dict[str, str]) -> dict[str, Corpus]:
        """Return those of some treebanks that suit and are on this machine, or else download the first that suits.

        Args:
            listed: Each treebank's licence, by its name.

        Raises:
            InputError: None suits, or none that does can be had.
        """
        allowed = [name for name, licence in listed.items() if self._allows(licence)]
        if not allowed:
            own = " and ".join(self.own_licences or [])
            remedy = "To take them on, give --borrow open"
            raise InputError(f"every lender has terms that this corpus's licence, {own}, may lack. {remedy}")
        at_hand = self._at_hand(allowed)
        lenders = {name: lender for name, lender in at_hand.items() if self._suits(name, lender)}
        if lenders:
            return lenders
        for name in allowed:
            if name not in at_hand and self._suits(name, lender := self._downloaded(name)):
                return {name: lender}
        raise InputError("no lender suits this corpus")

    def _at_hand(self, names: list[str]) -> dict[str, Corpus]:
        offline = replace(self.store, may_download=False)
        found = {}
        for name in names:
            try:
                found[name] = read_treebank(name, offline)
            except Unreachable:
                continue
        return found

    def _downloaded(self, name: str) -> Corpus:
        try:
            return read_treebank(name, self.store)
        except Unreachable:
            cause = "cannot be downloaded" if self.store.may_download else "a dry run downloads nothing"
            raise InputError(
                f"the lender {name} is not on this machine, and {cause}. "
                f"Put it in a --data folder, or run `python -m platform.data fetch --corpus ud:{name}`"
            ) from None

    def _suits(self, name: str, lender: Corpus) -> bool:
        """A treebank's own files are believed before the list, since another release may have another licence."""
        if shares_sentences(lender, self.corpus):
            log.info("Nothing is borrowed from %s, which has sentences of this corpus.", name)
            return False
        for licence in lender.licences.values():
            if licence != NOT_STATED and not self._allows(licence):
                log.info("Nothing is borrowed from %s, whose files give the licence %s.", name, licence)
                return False
        return True

    def _allows(self, licence: str) -> bool:
        return self.own_licences is None or adds_no_terms(licence, self.own_licences)
