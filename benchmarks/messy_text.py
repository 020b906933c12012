"""A model on a test file's text, spoiled in each of the ways in which people and programs write, beside its peers.

    python -m benchmarks.messy_text MODEL_FOLDER TEST.conllu [--peers FOLDER] [--kind KIND]... [--sentences N]

The scores are the CoNLL 2018 shared task's F1. A system's tokens are compared by the part of the text that they cover,
so it does not matter whether it cleans their forms. The folder of peers holds `gum.spacy` and `gum.udpipe`.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Annotated

import regex
import typer

import arcsweep
from arcsweep.annotation.keep import Keep
from arcsweep.annotation.sentence import FORM, HEAD, ID, MISC, UPOS, Sentence, surface_tokens
from arcsweep.conllu import read_gold
from arcsweep.evaluation import conll18
from arcsweep.model import Model
from arcsweep.pipeline.completion import annotated
from arcsweep.results.tables import Cell, Table
from benchmarks.messy_peers import SpacyPeer, UdpipePeer
from benchmarks.spoiling import KINDS, LIST_NUMBER, WrittenToken, as_sentence, spoil
from platform.cli import new_app, reporting

METRICS = ["Sentences", "Words", "UPOS", "XPOS", "Lemmas", "LAS"]
PEER_NOTES = """\
spaCy gets each paragraph as a document, with no tokens of white space. It predicts no lemmas and no UPOS: its UPOS is
the one that its XPOS most often has in the test file.
This UDPipe has no tokeniser and no lemmas. It gets Arcsweep's sentences and words, in their clean forms."""

_TOKEN_START = re.compile(r"TokenRange=([0-9]+):")
_INVISIBLE = regex.compile(r"[\s\p{Cf}]")

app = new_app()


@app.command()
@reporting
def main(
    model: Path,
    test: Path,
    peers: Annotated[Path | None, typer.Option(help="The folder of the peers' models.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help=f"Run only these: {', '.join(KINDS)}.")] = None,
    sentences: Annotated[int | None, typer.Option(min=1, help="Use only the file's first sentences.")] = None,
) -> None:
    if unknown := set(kind or []) - set(KINDS):
        raise typer.BadParameter(f"no kind is called {min(unknown)}. The kinds are {', '.join(KINDS)}")
    loaded = arcsweep.load(model)
    gold = read_gold(test)
    spacy = SpacyPeer(peers / "gum.spacy", gold) if peers else None
    udpipe = UdpipePeer(peers / "gum.udpipe") if peers else None

    rows = []
    for name in kind or KINDS:
        text, spoiled = spoil(gold[:sentences], name)
        ours = parse(loaded, text)
        rows.append(_row(name, "Arcsweep", score(text, spoiled, ours)))
        if spacy and udpipe:
            rows.append(_row(name, "spaCy", score(text, spoiled, spacy.parse(text)), lacking=["Lemmas"]))
            scores = score(text, spoiled, udpipe.parse(ours))
            rows.append(_row(name, "UDPipe", scores, lacking=["Sentences", "Words", "Lemmas"]))
    Table(["Text", "System", *METRICS], rows).print()
    if peers:
        print(PEER_NOTES)


def parse(model: Model, text: str) -> list[Sentence]:
    """Return a model's parse of a raw text."""
    sentences = list(model.tokeniser.segment([text]))
    return [sentence for sentence, _ in annotated(model, sentences, Keep(), confidence=False, source="the text")]


def score(text: str, gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, float]:
    """Return the F1 scores of a parse of a text. Each of the system's tokens must have its `TokenRange`."""
    gold_tokens = [token for sentence in gold for token, _ in surface_tokens(sentence)]
    gold_forms = [_visible(token[FORM]) for token in gold_tokens]
    in_list_numbers: set[int] = set()  # Places are counted in visible characters.
    for token, (start, end) in zip(gold_tokens, pairwise(accumulate(map(len, gold_forms), initial=0)), strict=True):
        if token[MISC] == LIST_NUMBER:
            in_list_numbers.update(range(start, end))

    tokens = [token for sentence in system for token, _ in surface_tokens(sentence)]
    starts = [int(_TOKEN_START.findall(token[MISC])[0]) for token in tokens]
    forms = [_visible(text[start:end]) for start, end in pairwise([*starts, len(text)])]
    mended = _with_usual_list_numbers(_with_forms(system, forms), in_list_numbers)
    gold_sentences = list(map(as_sentence, _with_forms(gold, gold_forms)))
    return conll18.score(gold_sentences, list(map(as_sentence, mended))).f1


def _visible(text: str) -> str:
    """Return a text without its spaces and invisible characters, and with its ligatures spelt out."""
    return str(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)))


def _with_forms(sentences: Sequence[Sentence], token_forms: list[str]) -> list[list[WrittenToken]]:
    """Return a copy of each sentence's tokens, with these forms."""
    forms = iter(token_forms)
    copies = []
    for sentence in sentences:
        tokens = []
        for _, words in surface_tokens(sentence):
            copied_words = [[*word[:FORM], _visible(word[FORM]), *word[FORM + 1 :]] for word in words]
            tokens.append(WrittenToken(next(forms), copied_words, gap=""))
        copies.append(tokens)
    return copies


def _with_usual_list_numbers(sentences: list[list[WrittenToken]], places: set[int]) -> list[list[WrittenToken]]:
    """Let either English treebank's way with a list's number be right: "1." is one word or two, and `X` or `NUM`.

    Args:
        sentences: A system's tokens, which may be changed.
        places: Those of the visible characters that are in such numbers.
    """
    place = 0
    joined = []
    for sentence in sentences:
        heads = {word[HEAD] for token in sentence for word in token.words}
        tokens: list[WrittenToken] = []
        for token in sentence:
            is_leaf = all(word[ID] not in heads and word[HEAD] != "0" for word in token.words)
            if place in places and token.words[0][UPOS] == "X":
                token.words[0][UPOS] = "NUM"
            if tokens and is_leaf and {place - 1, place} <= places:
                tokens[-1].text += token.text
            else:
                tokens.append(token)
            place += len(token.text)
        joined.append(tokens)
    return joined


def _row(kind: str, system: str, scores: dict[str, float], lacking: Sequence[str] = ()) -> list[Cell]:
    return [kind, system, *("–" if metric in lacking else scores[metric] for metric in METRICS)]


if __name__ == "__main__":
    app()
