"""Reads and checks all the data that a request names."""

from arcsweep.annotation.sentence import UPOS
from arcsweep.corpora import Corpus
from arcsweep.corpora.downloads import Store
from arcsweep.corpora.folds import dealt_for_dev
from arcsweep.corpora.splits import Unit
from arcsweep.family import capabilities, family_names
from arcsweep.lexicon import NO_LEXICON, Lexicon
from arcsweep.sentiment.sample import sample_sentiment
from arcsweep.sentiment.sst import Rated, read_sst
from arcsweep.vectors import Vectors
from platform.store.home import Home
from platform.sweep.spec.corpora import as_swept, named_corpus, presumed_seen, without_dev_seen
from platform.sweep.spec.inputs import Inputs
from platform.sweep.spec.models import Parent, Teacher
from platform.sweep.spec.related import Related
from platform.sweep.spec.request import Request
from platform.sweep.spec.texts import Texts
from search_spaces.catalogue import catalogue
from search_spaces.sections import Sections
from trainables.dataset import NO_VECTORS, PARENT


def read_inputs(home: Home, store: Store, request: Request, sections: Sections, parent: Parent | None) -> Inputs:
    """Read a sweep's data. No dev sentence is left that a trial, its teacher or its parent would have learnt from.

    Args:
        home: Where caches and registered models are.
        store: Where published data is found or downloaded to.
        request: The options.
        sections: The search space, which may name vectors.
        parent: The model of `--from`, if there is one.

    Raises:
        InputError: A file cannot be read, or leaves nothing to train or score on.
    """
    whole = named_corpus(request, store)
    corpus = as_swept(whole, request)
    presumed = presumed_seen(whole)
    if parent:
        parent = parent.presuming(corpus.name, presumed)
    if parent and parent.seen:
        remedy = "Add new sentences, or leave out --from."
        corpus = without_dev_seen(corpus, parent.seen, "The model of --from learnt from", remedy)
    unlabelled = Texts.read(store, request, corpus if corpus.folds > 1 else whole)
    teacher = None
    if request.teacher and unlabelled:
        teacher = Teacher.open(home, request).presuming(corpus.name, presumed)
    if teacher and teacher.seen and request.holds_out == Unit.PASSAGE:
        remedy = "Give other sentences with --dev, or leave out --teacher, and the sweep trains its own."
        corpus = without_dev_seen(corpus, teacher.seen, "The model of --teacher learnt from", remedy)
    if request.holds_out == Unit.PASSAGE and corpus.folds > 1:
        corpus = dealt_for_dev(corpus)
    lexicon = _read_lexicon(request, corpus)
    related = Related.read(store, request, whole)
    trains_only_an_encoder = _is_task_of_an_encoder(request.task) and not unlabelled
    table_names = [NO_VECTORS] if trains_only_an_encoder else _table_names(request, sections, corpus, parent)
    return Inputs(
        corpus=corpus,
        tables=_read_tables(home, store, request, table_names, corpus, parent),
        rated=_read_sentiment(store, corpus) if request.task == "sentiment" else {},
        unlabelled=unlabelled,
        teacher=teacher,
        morphology=not request.no_morphology,
        parent=parent,
        related=related,
        lexicon=lexicon,
        brings_irregular_forms=request.irregular_forms,
        presumed=presumed,
        encoder_places=_encoder_places(request, sections),
    )


def _read_lexicon(request: Request, corpus: Corpus) -> Lexicon:
    if not request.lexicon:
        return NO_LEXICON
    lexicon = Lexicon.read(request.lexicon, request.encoding)
    lexicon.check_tags({word[UPOS] for sentence in corpus.train for word in sentence.words})
    return lexicon


def _is_task_of_an_encoder(task: str) -> bool:
    return task in family_names() and capabilities(task).has_encoder


def _table_names(request: Request, sections: Sections, corpus: Corpus, parent: Parent | None) -> list[str]:
    """Return the tables of vectors that were named, or else the parent's, or else the corpus's own."""
    named = [request.vectors] if request.vectors else []
    named += sections.get("vectors", [])
    if named:
        return list(dict.fromkeys(named))
    if parent and parent.vectors.keys:
        return [PARENT]
    return [corpus.vectors or NO_VECTORS]


def _read_tables(
    home: Home, store: Store, request: Request, names: list[str], corpus: Corpus, parent: Parent | None
) -> dict[str, Vectors]:
    return {
        name: parent.vectors if parent and name == PARENT else home.vectors(name, store, request.encoding, corpus.train)
        for name in names
    }


def _read_sentiment(store: Store, corpus: Corpus) -> dict[str, list[Rated]]:
    return sample_sentiment() if corpus.synthetic else read_sst(store)


def _encoder_places(request: Request, sections: Sections) -> dict[str, str]:
    """Map the recorded name of the teacher's encoder to `--encoder`, which says where it lies.

    Trials keep the name that it first had, since that is part of their keys.
    """
    if not request.encoder:
        return {}
    recorded_names = sections.get(catalogue().teacher.section, {}).get("encoder", [])
    return dict.fromkeys(recorded_names, request.encoder)
