"""Reads what `--unlabelled` names."""

import logging
from functools import partial
from pathlib import Path

from arcsweep.conllu import read
from arcsweep.corpora import Corpus, match_domain
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.published import CORPORA
from arcsweep.errors import InputError
from arcsweep.tokeniser import Tokeniser
from arcsweep.unlabelled import Spelt, Unlabelled, read_words
from platform.store.home import Home
from platform.sweep.spec.request import Request
from trainables.tagging import FitTokeniser

log = logging.getLogger(__name__)


def read_texts(home: Home, store: Store, request: Request, corpus: Corpus) -> Unlabelled | None:
    """`corpus` has all its domains, so that the dev and test sentences of those not swept now are kept out too."""
    swept, sentences, licences = corpus.narrowed(request.domain).domains, list[Spelt](), dict[str, str]()
    for text in request.texts:
        if text.domain and match_domain(text.domain, corpus.domains) not in swept:
            log.info("Leaving out %s, because %s is not swept.", text.source, text.domain)
        elif text.source in CORPORA:
            files, licence = CORPORA[text.source]
            sentences += (Spelt.of(one) for one in read(store.fetch(files["train"])) if one.words)
            licences |= {f"the words of {name}": terms for name, terms in licence.items()}
        elif found := list(read_words(Path(text.source), request.encoding, partial(_tokeniser, home, corpus))):
            sentences += found
            licences[Path(text.source).name] = "not stated"
        else:
            raise InputError(f"--unlabelled: {text.source} holds no text.")
    return Unlabelled.of(sentences, corpus, licences) if licences else None


def _tokeniser(home: Home, corpus: Corpus) -> Tokeniser:
    if not (path := home.tokeniser_file(corpus.train)).exists():
        FitTokeniser(corpus.train).run("cpu").save(path)
    return Tokeniser.load(path)
