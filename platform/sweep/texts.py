"""Reads what `--unlabelled` names."""

import logging
from pathlib import Path

from arcsweep.conllu import read
from arcsweep.corpora import Corpus, match_domain
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.published import CORPORA
from arcsweep.errors import InputError
from arcsweep.files import check_size
from arcsweep.unlabelled import MAX_BYTES, Unlabelled, Words, read_words
from platform.home import Home
from platform.sweep.settings import Request, Text

log = logging.getLogger(__name__)


def read_texts(home: Home, store: Store, request: Request, corpus: Corpus) -> Unlabelled | None:
    """`corpus` has all its domains, so that the dev and test sentences of those not swept now are kept out too."""
    swept, sentences, licences = corpus.narrowed(request.domain).domains, list[Words](), dict[str, str]()
    for text in request.texts:
        if text.domain and match_domain(text.domain, corpus.domains) not in swept:
            log.info("Leaving out %s, because %s is not swept.", text.source, text.domain)
        elif text.source in CORPORA:
            files, licence = CORPORA[text.source]
            sentences += (one.forms for one in read(store.fetch(files["train"])) if one.words)
            licences |= {f"the words of {name}": terms for name, terms in licence.items()}
        else:
            sentences += _read_file(home, text, request.encoding, corpus)
            licences[Path(text.source).name] = "not stated"
    return Unlabelled.of(sentences, corpus, licences) if licences else None


def _read_file(home: Home, text: Text, encoding: str, corpus: Corpus) -> list[Words]:
    check_size(path := Path(text.source), MAX_BYTES)
    if not (sentences := list(read_words(path, encoding, home.tokeniser(corpus.train)))):
        raise InputError(f"--unlabelled: {path} holds no text.")
    return sentences
