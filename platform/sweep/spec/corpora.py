"""The corpus that a request names, split as the sweep needs it."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from arcsweep.annotation.seen import Seen, draw, sentence_key
from arcsweep.annotation.sentence import HEAD, Sentence
from arcsweep.corpora import Corpus
from arcsweep.corpora.custom import read_files
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.duplicates import wording
from arcsweep.corpora.folds import cross_validated
from arcsweep.corpora.joint import joined
from arcsweep.corpora.splits import HELD_OUT_SHARE, Unit, hold_out
from arcsweep.corpora.ud import read_treebank, treebank_names
from arcsweep.errors import InputError
from platform.store.home import read_corpus
from platform.sweep.spec.request import DEFAULT_CORPUS, Request

# The default number of folds, for a small corpus that has no dev sentences of its own.
FOLDS = 5
# The numbers of distinct sentences at which a corpus counts as that small.
FOLDED_SIZES = range(10, 1_000)

log = logging.getLogger(__name__)


def named_corpus(request: Request, store: Store) -> Corpus:
    """Read the corpus of `--train` or `--corpus`, with all its domains."""
    if request.train:
        return read_files(request.train, request.dev, request.test, request.encoding, request.holds_out)
    if request.dev or request.test:
        raise InputError("--dev and --test need --train.")
    name = request.corpus or DEFAULT_CORPUS
    if request.joint:
        read = partial(read_treebank, store=store, unit=request.holds_out, detects_samples=request.detects_samples)
        return joined([read(treebank) for treebank in treebank_names(name)])
    return read_corpus(name, store, request.encoding, request.holds_out, request.detects_samples)


def as_swept(corpus: Corpus, request: Request) -> Corpus:
    """Give a corpus the request's domains, name and folds, and drop the dev sentences that a trial would learn from."""
    corpus = replace(
        corpus.narrowed(request.domain),
        name=request.corpus_name or corpus.name,
        language=request.language or corpus.language,
    )
    if request.sizes:
        corpus = _without_source(corpus)
    if request.holds_out == Unit.PASSAGE and len(corpus.dev) == 1:
        corpus = _divided_if_dev_is_training(corpus)
    folds = request.folds or _default_folds(corpus, request)
    if folds > 1:
        corpus = cross_validated(corpus, folds, request.holds_out)
    corpus.check()
    if folds > 1 or request.holds_out == Unit.SENTENCE:
        return corpus
    remedy = "Give dev sentences that training lacks."
    return without_dev_seen(corpus, _seen_in_training(corpus), "The training data holds", remedy)


def unseen(sentences: list[Sentence], seen: Seen) -> list[Sentence]:
    """Return the sentences that a model did not learn from."""
    known = set(seen.trained_on)
    return [sentence for sentence in sentences if sentence_key(sentence.forms) not in known]


def without_dev_seen(corpus: Corpus, seen: Seen, who_saw: str, remedy: str) -> Corpus:
    """Leave sentences that were learnt from out of dev, so that they play no part in any choice.

    Args:
        corpus: The corpus.
        seen: The sentences that were learnt from.
        who_saw: What the messages begin with, such as "The teacher learnt from".
        remedy: What the `InputError` ends with, which is raised if a domain has no annotated sentence left.
    """
    dev = {}
    dropped = []
    for domain, sentences in corpus.dev.items():
        dev[domain] = unseen(sentences, seen)
        if not has_heads(dev[domain]):
            cause = who_saw[0].lower() + who_saw[1:]
            raise InputError(f"{cause} every {domain} dev sentence, so nothing could be scored fairly. {remedy}")
        if len(dev[domain]) < len(sentences):
            dropped.append(f"{domain} {len(sentences) - len(dev[domain])}")
    if dropped:
        log.info("%s some dev sentences, so no trial is scored on those: %s.", who_saw, ", ".join(dropped))
    return replace(corpus, dev=dev)


def presumed_seen(corpus: Corpus) -> Seen:
    """Return what a model of this corpus is taken to have learnt from, if it has no record of its own.

    That is the training file. Where there is no dev file, such a model had a share of single sentences held out.
    """
    keys = {sentence_key(sentence.forms) for sentence in corpus.undivided or corpus.train}
    if corpus.undivided:
        keys = {key for key in keys if draw(key) > HELD_OUT_SHARE}
    return Seen(trained_on=sorted(keys))


def has_heads(sentences: list[Sentence]) -> bool:
    """Return whether any word of the sentences has a head."""
    return any(word[HEAD] != "_" for sentence in sentences for word in sentence.words)


def _without_source(corpus: Corpus) -> Corpus:
    """Keep only the domains' own dev and test sets, since a learning curve is drawn for those alone."""
    dev = {domain: corpus.dev[domain] for domain in corpus.domains if domain in corpus.dev}
    test = {domain: corpus.test[domain] for domain in corpus.domains if domain in corpus.test}
    return replace(corpus, dev=dev, test=test)


def _default_folds(corpus: Corpus, request: Request) -> int:
    distinct = {wording(sentence) for sentence in corpus.undivided}
    return FOLDS if len(distinct) in FOLDED_SIZES and request.may_fold else 1


def _seen_in_training(corpus: Corpus) -> Seen:
    return Seen(trained_on=[sentence_key(sentence.forms) for sentence in corpus.train])


def _divided_if_dev_is_training(corpus: Corpus) -> Corpus:
    """Split a corpus as if it had no dev set, if the training data holds every dev sentence."""
    ((domain, dev),) = corpus.dev.items()
    if unseen(dev, _seen_in_training(corpus)):
        return corpus
    log.info("The training data holds every dev sentence, so the sweep goes on as with no dev file.")
    train, held_out = hold_out(corpus.train, Path(corpus.name))
    return replace(corpus, train=train, dev={domain: held_out}, undivided=corpus.train)
