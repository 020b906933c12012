"""The related treebanks that `--also` adds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold, to_treebank
from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.duplicates import wording
from arcsweep.corpora.folds import every_sentence
from arcsweep.corpora.licence_files import licences_beside
from arcsweep.corpora.ud import read_treebank, treebank_names
from arcsweep.errors import InputError
from arcsweep.treebank import Treebank
from platform.sweep.spec.corpora import has_heads
from platform.sweep.spec.request import Request


@dataclass(frozen=True)
class Related:
    """All the treebanks of `--also` together, less any sentence that the corpus has in any split."""

    bank: Treebank
    # The licence of each source.
    licences: dict[str, str]
    # The treebanks that were given by their paths.
    files: list[Path]

    @classmethod
    def read(cls, store: Store, request: Request, corpus: Corpus) -> Self | None:
        """Read the treebanks, or return None if there are none. Raise `InputError` for one that adds nothing."""
        splits = every_sentence(corpus), *corpus.test.values()
        in_corpus = {wording(sentence) for split in splits for sentence in split}
        sentences: list[Sentence] = []
        licences: dict[str, str] = {}
        for source in request.also:
            found, published_licences = _read_source(source, store, request)
            new = [sentence for sentence in found if wording(sentence) not in in_corpus]
            if not has_heads(new):
                raise InputError(f"--also: {source} has no annotated sentence that the corpus lacks. Leave it out.")
            sentences += new
            licences |= published_licences
        if not sentences:
            return None
        files = [Path(source) for source in request.also if not treebank_names(source)]
        return cls(to_treebank(sentences), licences | licences_beside(files), files)


def _read_source(source: str, store: Store, request: Request) -> tuple[list[Sentence], dict[str, str]]:
    """Return the sentences of a file, or the training sentences and the licences of `ud:A,B`."""
    names = treebank_names(source)
    if not names:
        return read_gold(Path(source), request.encoding), {}
    sentences: list[Sentence] = []
    licences: dict[str, str] = {}
    for name in names:
        treebank = read_treebank(name, store, request.holds_out, request.detects_samples)
        sentences += treebank.train
        licences |= treebank.licences
    return sentences, licences
