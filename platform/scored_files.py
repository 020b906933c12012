"""Reads a gold file and a parse of it for `evaluate`, lines their sentences up, and scores the parse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, zip_longest
from pathlib import Path
from typing import Any, Self

from arcsweep.annotation.gold import only_gold
from arcsweep.annotation.provenance import gold_part, predicted_part
from arcsweep.annotation.sentence import HEAD, Sentence, has_column
from arcsweep.conllu import read_trees, read_whole, to_treebank
from arcsweep.corpora.duplicates import wording
from arcsweep.errors import InputError
from arcsweep.evaluation import conll18
from arcsweep.evaluation.alignment import Text
from arcsweep.evaluation.analysis.pairing import Paired
from arcsweep.evaluation.excerpts import excerpt
from arcsweep.evaluation.scoring import Convention, Tally, tally
from arcsweep.files.paths import describe
from arcsweep.treebank import Treebank

_QUOTED_CHARACTERS = 100  # How much of a word a message repeats.


@dataclass(frozen=True)
class GoldFile:
    """An annotated file, of which only the gold sentences are scored.

    Attributes:
        path: Where the file is.
        whole: All its sentences, gold or not.
        is_gold: Whether each sentence of `whole` is gold.
        sentences: The gold sentences.
        bank: The gold sentences as arrays.
    """

    path: Path
    whole: list[Sentence]
    is_gold: list[bool]
    sentences: list[Sentence]
    bank: Treebank

    @classmethod
    def read(cls, path: Path, encoding: str) -> Self:
        whole = read_whole(path, encoding)
        is_gold = [gold_part(sentence) is not None for sentence in whole]
        sentences = only_gold(whole, describe(path))
        return cls(path, whole, is_gold, sentences, to_treebank(sentences))


@dataclass(frozen=True)
class ScoredFile:
    """A parsed file's scores against a gold file.

    Attributes:
        path: Where the file is.
        tally: The counts of right arcs in each gold sentence.
        scores: The figures that `--json` prints. With the convention conll18, the key of that name holds its F1 scores.
        pair_words: Pairs the parse's words with the gold ones. Only the error analysis needs that, so it is put off.
    """

    path: Path
    tally: Tally
    scores: dict[str, Any]
    pair_words: Callable[[], Paired]

    @classmethod
    def read(cls, path: Path, gold_file: GoldFile, encoding: str, convention: Convention) -> Self:
        """Read a parse of a gold file's words or, with the convention conll18, of its text, and score it."""
        parse = [predicted_part(sentence) for sentence in read_trees(path, encoding)]
        if not any(has_column(sentence, HEAD) for sentence in parse):
            raise InputError(f"{path}: no word has a head. Give the parser's output, not its input.")
        parse = _part_for_gold_sentences(path, parse, gold_file, convention)
        if convention != Convention.CONLL18:
            bank = to_treebank(parse)
            counts = tally(gold_file.bank, bank, convention)
            return cls(path, counts, counts.scores(), partial(Paired, bank))

        gold = gold_file.sentences
        if not _have_same_text(parse, gold):
            # A parse of the gold words need not have their range lines, and then the words stand for the tokens.
            parse = _words_alone(parse)
            gold = _words_alone(gold)
        result = conll18.score(gold, parse)
        scores = result.tally.scores() | {"conll18": result.f1}
        return cls(path, result.tally, scores, partial(Paired.of, gold, parse))


def _part_for_gold_sentences(
    path: Path, parse: list[Sentence], gold: GoldFile, convention: Convention
) -> list[Sentence]:
    """Return what a parse has for the gold sentences. It may be of those alone, as a sweep's is, or of their file."""
    if _have_same_words(parse, gold.sentences):
        return parse
    if convention != Convention.CONLL18 or _have_same_words(parse, gold.whole):
        _check_same_words(path, parse, gold)
        return list(compress(parse, gold.is_gold))
    if _have_same_text(parse, gold.sentences):
        return parse

    parse_text = Text.of(parse)
    gold_text = Text.of(gold.whole)
    if parse_text.characters != gold_text.characters:
        offset = _first_difference(parse_text.characters, gold_text.characters)
        raise InputError(
            f"the texts differ: {_cite_offset(path, parse, parse_text, offset)}, "
            f"but {_cite_offset(gold.path, gold.whole, gold_text, offset)}. Parse the whole text of the gold file."
        )
    return excerpt(parse, compress(gold_text.sentences, gold.is_gold))


def _words_alone(sentences: list[Sentence]) -> list[Sentence]:
    """Return the sentences without their comments, range lines and empty nodes."""
    return [replace(sentence, non_word_lines=[]) for sentence in sentences]


def _have_same_words(parse: list[Sentence], gold: list[Sentence]) -> bool:
    return list(map(wording, parse)) == list(map(wording, gold))


def _have_same_text(parse: list[Sentence], gold: list[Sentence]) -> bool:
    return Text.of(parse).characters == Text.of(gold).characters


def _check_same_words(path: Path, parse: list[Sentence], gold: GoldFile) -> None:
    """Refuse a parse that does not have the words of the whole gold file, and say where they first differ."""
    for parsed, annotated in zip(parse, gold.whole, strict=False):
        if wording(parsed) != wording(annotated):
            index = _first_difference(wording(parsed), wording(annotated))
            raise InputError(
                f"the words differ, first at word {index + 1} of a sentence: {_cite_word(path, parsed, index)}, "
                f"but {_cite_word(gold.path, annotated, index)}. Parse the gold file itself, or score a parse of its "
                "raw text with --convention conll18."
            )
    if len(parse) != len(gold.whole):
        raise InputError(
            f"{path} has {len(parse):,} sentences, but {gold.path} has {len(gold.whole):,}. Parse the whole gold file."
        )


def _first_difference(found: Sequence[str], expected: Sequence[str]) -> int:
    """Return the first index at which two sequences differ. They must not be equal."""
    return next(index for index, (left, right) in enumerate(zip_longest(found, expected)) if left != right)


def _cite_offset(path: Path, sentences: list[Sentence], text: Text, offset: int) -> str:
    """Say which word of a file is at an offset in its `text`, and on which line."""
    positions = ((sentence, index) for sentence in sentences for index in range(len(sentence.words)))
    for (sentence, index), word in zip(positions, text.words, strict=True):
        if word.end > offset:
            return _cite_word(path, sentence, index)
    return f"{path} has ended"


def _cite_word(path: Path, sentence: Sentence, index: int) -> str:
    """Say what a sentence has at an index, and on which line of its file."""
    has_ended = index >= len(sentence.words)
    found = "the end of the sentence" if has_ended else repr(sentence.forms[index][:_QUOTED_CHARACTERS])
    return f"{path}, line {sentence.line_of(index)} has {found}"
