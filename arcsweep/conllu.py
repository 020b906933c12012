"""CoNLL-U, CoNLL-U Plus and CoNLL-X files."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from arcsweep.annotation.keep import NOTHING, Keep
from arcsweep.annotation.layout import STANDARD, Layout
from arcsweep.annotation.passages import passages_of
from arcsweep.annotation.provenance import gold_part, noting_unpredicted, signed
from arcsweep.annotation.sentence import DEPREL, DEPS, FEATS, FORM, HEAD, ID, LEMMA, MISC, UPOS, XPOS, Sentence
from arcsweep.annotation.trees import Tree, find_cycle
from arcsweep.columns import MORPHOLOGY
from arcsweep.errors import InputError
from arcsweep.files import DEFAULT_ENCODING, check_no_nul, check_size, describe, read_lines
from arcsweep.treebank import NO_HEAD, Column, Treebank, starts_of

# These are defined in `sentence`, and whoever reads CoNLL-U imports them from here.
__all__ = ["DEPREL", "DEPS", "FEATS", "FORM", "HEAD", "ID", "LEMMA", "MISC", "UPOS", "XPOS", "Sentence"]

MAX_WORDS = 10_000
MAX_GOLD_BYTES = 2**30  # Annotated files are held in memory. Files to parse are streamed, and have no limit.
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(\s|_id|=|$)")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")

log = logging.getLogger(__name__)


def read(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[Sentence]:
    """Stream the blocks of a file. Heads are not looked at."""
    return read_blocks(read_lines(path, encoding, allow_nul=True), describe(path))


def read_blocks(
    lines: Iterable[str], source: str, first_line: int = 1, layout: Layout = STANDARD
) -> Iterator[Sentence]:
    """Stream the blocks in these lines, which have this `layout` until one declares another. Errors name `source`."""
    sentence = Sentence(line=first_line, layout=layout)
    for number, raw in enumerate(lines, first_line):
        line = raw.rstrip("\r\n").lstrip("\ufeff")  # Files that were joined keep their byte-order marks.
        if not line or line.isspace():
            if sentence.words or sentence.others:
                yield sentence
            sentence = Sentence(line=number + 1, layout=layout)
            continue
        if line[0] == "#" and layout.is_comment(line):
            layout = Layout.declared(line, source, number) or layout
            sentence.others.append((len(sentence.words), line))
            continue
        next_id = str(len(sentence.words) + 1)
        columns = layout.read(line, next_id, source, number)
        if sentence.words and (columns[ID] == "1" or columns[ID].startswith(("1-", "0."))):
            log.warning("%s, line %d: IDs restart with no blank line before. Read as a new sentence.", source, number)
            comments, others = [], sentence.others
            while others and others[-1][0] == len(sentence.words) and others[-1][1][0] == "#":
                comments.append((0, others.pop()[1]))
            yield sentence
            sentence, next_id = Sentence(others=comments[::-1], line=number - len(comments)), "1"
        if sentence.layout is not layout:
            if any(other[0] != "#" for _, other in sentence.others) or sentence.words:
                raise InputError(f"{source}, line {number}: the columns change in mid-sentence. Move global.columns.")
            sentence.layout = layout
        if columns[ID] == next_id:
            sentence.words.append(columns)
        elif _RANGE_OR_EMPTY_NODE.fullmatch(columns[ID]):
            sentence.others.append((len(sentence.words), "\t".join(columns)))
        else:
            check_no_nul(columns[ID], f"{source}, line {number}")
            raise InputError(
                f"{source}, line {number}: expected ID {next_id}, found {columns[ID][:20]!r}. "
                "Number each sentence's words from 1, with no blank line between them."
            )
        if len(sentence.words) > MAX_WORDS:
            raise InputError(f"{source}, line {number}: a sentence may have at most {MAX_WORDS:,} words. Split it.")
    if sentence.words or sentence.others:
        yield sentence


def read_gold(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Sentence]:
    """Read the trees that people wrote, corrected or checked, and see that their heads could belong to trees."""
    return only_gold(read_whole(path, encoding), describe(path))


def read_trees(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Sentence]:
    """Read every tree of a file, whether a person or a parser made it, with the checks that gold ones get."""
    sentences = read_whole(path, encoding)
    _check_trees(sentences, describe(path))
    return sentences


def read_whole(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Sentence]:
    """Read all the sentences of a file into memory. There must be some. Heads are not looked at."""
    check_size(path, MAX_GOLD_BYTES)
    sentences = [sentence for sentence in _with_documents(read(path, encoding), describe(path)) if sentence.words]
    if not sentences:
        raise InputError(f"{describe(path)}, line 1: the file holds no sentences.")
    return sentences


def only_gold(sentences: Sequence[Sentence], source: str) -> list[Sentence]:
    """Leave out the sentences and arcs that are not gold, and say how many. Messages name `source`."""
    gold, left_out = [], []
    supplied_arcs = 0
    for sentence in sentences:
        part = gold_part(sentence)
        if part is None:
            left_out.append(sentence)
            continue
        gold.append(part)
        if part is not sentence:
            supplied_arcs += sum(
                kept[HEAD] != word[HEAD] for kept, word in zip(part.words, sentence.words, strict=True)
            )
    if not gold:
        raise InputError(
            f"{source}, line 1: every sentence is {_why_not_gold(left_out)}, so none is gold. Correct the trees in any "
            "editor or in the server's page, and mark those that are right with `# checked = yes`. To take them all "
            "as they are, remove the `# parsed` and `# checked` comments."
        )
    if left_out:
        reason = _why_not_gold(left_out)
        log.warning("%s: leaving out %d of %d sentences. Each is %s.", source, len(left_out), len(sentences), reason)
    if supplied_arcs:
        log.warning("%s: leaving out the arcs that a parser filled in, %d in all.", source, supplied_arcs)
    _check_trees(gold, source)
    return gold


def _why_not_gold(sentences: Sequence[Sentence]) -> str:
    reasons = set()
    for sentence in sentences:
        if sentence.comment("parsed"):
            reasons.add("a parser's tree that nobody has changed or checked")
        else:
            reasons.add("marked `# checked = no`")
    return ", or ".join(sorted(reasons))


def _check_trees(sentences: Iterable[Sentence], source: str) -> None:
    for sentence in sentences:
        check_forms(sentence, source)
        check_heads(sentence, source)


def _with_documents(sentences: Iterable[Sentence], source: str) -> Iterator[Sentence]:
    """Name each sentence's document by where it begins: at a `# newdoc` comment, or at the top of the file."""
    document = source
    for sentence in sentences:
        if any(_NEW_DOCUMENT.match(line) for _, line in sentence.others):
            document = f"{source}, line {sentence.line}"
        sentence.document = document
        yield sentence


def check_forms(sentence: Sentence, source: str) -> None:
    """Refuse a sentence whose words are withheld. Real underscores are tagged alike, and hardly ever open a file."""
    if len(sentence.words) < 2 or any(word[FORM] != "_" for word in sentence.words):
        return
    if sentence.line == 1 or len({(word[UPOS], word[XPOS]) for word in sentence.words}) > 1:
        raise InputError(
            f"{source}, line {sentence.line_of(0)}: every FORM of this sentence is _. The words are withheld, as in "
            "treebanks whose text needs a licence. Restore them as its README says, or remove such sentences."
        )


def check_heads(sentence: Sentence, source: str) -> None:
    """Refuse heads outside the sentence, and cycles. `_` means not annotated, and several roots are allowed."""
    size = len(sentence.words)
    for index, word in enumerate(sentence.words):
        if word[HEAD] != "_" and not (word[HEAD].isdecimal() and len(word[HEAD]) < 9 and int(word[HEAD]) <= size):
            raise InputError(
                f"{source}, line {sentence.line_of(index)}: HEAD {word[HEAD][:20]!r} is out of range. "
                f"The sentence has {size} words: use 0 to {size}, or _."
            )
    if cycle := find_cycle([_head(word) for word in sentence.words]):
        name = sentence.comment("sent_id")
        raise InputError(
            f"{source}, line {sentence.line_of(cycle[0] - 1)}: the heads of words {' and '.join(map(str, cycle))} "
            f"form a cycle{f' in sentence {name}' if name else ''}. Correct one of them."
        )


def _head(word: list[str]) -> int:
    return NO_HEAD if word[HEAD] == "_" else int(word[HEAD])


def to_treebank(sentences: Sequence[Sentence]) -> Treebank:
    """The annotation of sentences that have passed `check_heads`. `ROOT` and `root` are one label."""
    words = [word for sentence in sentences for word in sentence.words]
    forms, upos, xpos = (Column.of(word[column] for word in words) for column in (FORM, UPOS, XPOS))
    labels = Column.of("root" if word[DEPREL].lower() == "root" else word[DEPREL] for word in words)
    starts = starts_of([len(sentence.words) for sentence in sentences])
    others = {name: Column.of(word[place] for word in words) for name, place in MORPHOLOGY.items()}
    morphology = {name: column for name, column in others.items() if column.values not in ([], ["_"])}
    heads = np.fromiter(map(_head, words), np.int32)
    return Treebank(starts, forms, upos, xpos, heads, labels, morphology, passages_of(sentences))


def has_column(sentence: Sentence, place: int) -> bool:
    return any(word[place] != "_" for word in sentence.words)


def unannotated(sentence: Sentence) -> Sentence:
    """A copy with only what a parser is given: its words and multiword tokens, and its id and text."""
    words = [[word[ID], word[FORM], *"_" * 8] for word in sentence.words]
    others = [(before, line) for before, line in sentence.others if re.match(r"# *(sent_id|text) *=", line)]
    for before, line in sentence.others:
        if token := re.match(r"[0-9]+-[0-9]+\t[^\t]*", line):
            others.append((before, token[0] + "\t_" * 8))
    return Sentence(words, others, sentence.line)


def has_graph(sentence: Sentence) -> bool:
    """Whether it has an enhanced graph, which is its DEPS column and its empty nodes."""
    return any(":" in word[DEPS] for word in sentence.words) or any(_is_empty_node(line) for _, line in sentence.others)


def without_empty_nodes(sentence: Sentence) -> Sentence:
    """They are valid only beside the DEPS that attach them."""
    others = [(before, line) for before, line in sentence.others if not _is_empty_node(line)]
    return Sentence(sentence.words, others, sentence.line, sentence.layout)


def _is_empty_node(line: str) -> bool:
    return line[0] != "#" and "." in line.partition("\t")[0]


def with_columns(sentence: Sentence, *names: str) -> Sentence:
    """To be written with these standard columns, even if its file lacked them."""
    if sentence.layout.is_standard and sentence.words:
        return sentence

    def widened(line: str) -> str:
        layout = Layout.declared(line, "", 0)
        return str(wider) if layout and (wider := layout.including(*names)) != layout else line

    others = [(before, widened(line)) for before, line in sentence.others]
    return replace(sentence, others=others, layout=sentence.layout.including(*names))


def annotate(
    sentence: Sentence,
    tree: Tree,
    confidence: bool = False,
    keep: Keep = NOTHING,
    *,
    untouched: Collection[int] = (),
    unpredicted: Collection[str] = (),
    synthetic: bool = False,
) -> Sentence:
    """A copy of a sentence with a tree's annotation, signed as a parser's. DEPS would be stale, so it becomes `_`.

    Args:
        sentence: What was parsed.
        tree: Its parse, which already has any tags and arcs that are kept.
        confidence: Whether MISC is to get each word's `Confidence` and `Vector`.
        keep: What stays of the sentence's own annotation.
        untouched: The places of columns that stay as they came, blanks and all.
        unpredicted: Those of `lemmas` and `feats` that the model does not predict. They stay, and a comment says so.
        synthetic: Whether the model was trained on synthetic data, which a comment then says.
    """
    words = [word.copy() for word in sentence.words]
    for word, *predicted in zip(words, tree.upos, tree.xpos, map(str, tree.heads), tree.labels, strict=True):
        word[UPOS], word[XPOS], word[HEAD], word[DEPREL] = predicted
        if word[DEPS].isdecimal():  # In CoNLL-X the last two columns are a second tree: PHEAD and PDEPREL.
            word[DEPS] = word[MISC] = "_"
        elif not keep.deps:
            word[DEPS] = "_"
    for name, place in MORPHOLOGY.items():
        is_kept = getattr(keep, name) or name in unpredicted
        for word, value in zip(words, getattr(tree, name), strict=True):
            if not is_kept or word[place] == "_":
                word[place] = value
    for place in untouched:
        for word, given in zip(words, sentence.words, strict=True):
            word[place] = given[place]
    if confidence:
        _add_confidence(words, tree)
    parsed = with_columns(Sentence(words, sentence.others, sentence.line, sentence.layout), *parsed_columns(confidence))
    parsed = noting_unpredicted(parsed, [MORPHOLOGY[name] for name in unpredicted if not getattr(keep, name)])
    keeps_any = keep != NOTHING or bool(untouched)
    return signed(parsed, sentence, keeps_any=keeps_any, keeps_arcs=keep.arcs or HEAD in untouched, synthetic=synthetic)


def _add_confidence(words: list[list[str]], tree: Tree) -> None:
    for word, chance, source in zip(words, tree.confidence, tree.vectors, strict=True):
        items = word[MISC].split("|")
        kept = [item for item in items if item != "_" and not item.startswith(("Confidence=", "Vector="))]
        word[MISC] = "|".join([*kept, f"Confidence={chance:.4f}", f"Vector={source}"])


def parsed_columns(confidence: bool) -> tuple[str, ...]:
    """The columns that a parse cannot do without."""
    return ("HEAD", "DEPREL", "MISC") if confidence else ("HEAD", "DEPREL")
