"""Finds the likely errors in a treebank's annotation. docs/use/audit.md describes the method.

`doubts` asks parsers that never saw the sentences, and `phrases` compares the treebank with itself.
"""

import math
from collections.abc import Iterable, Sequence

from arcsweep.annotation.layout import STANDARD_NAMES
from arcsweep.annotation.sentence import FORM, Sentence
from arcsweep.conllu import to_treebank
from arcsweep.evaluation.audit.doubts import Doubt, lemma_doubts
from arcsweep.evaluation.audit.findings import Finding
from arcsweep.evaluation.audit.marks import is_dismissed
from arcsweep.evaluation.audit.phrases import variations

LEAST_SCORE = 1.0  # A weaker doubt is listed only if a phrase backs it.


def ranked_findings(sentences: Sequence[Sentence], of_parsers: Iterable[Doubt]) -> list[Finding]:
    """Return what is doubted of some sentences and has not been dismissed, the likeliest error first.

    Args:
        sentences: The gold sentences of one file.
        of_parsers: What `doubts_of` gives for them all.
    """
    bank = to_treebank(sentences, with_passages=False)
    doubts = {(doubt.word, doubt.column): doubt for doubt in (*of_parsers, *lemma_doubts(bank))}
    phrases = {(variation.word, variation.column): variation for variation in variations(bank)}
    for key, variation in phrases.items():
        of_phrase = Doubt(*key, variation.suggested, math.log(variation.ratio))
        doubts[key] = _combined(doubts[key], of_phrase) if key in doubts else of_phrase

    places = [(number, index) for number, sentence in enumerate(sentences) for index in range(len(sentence.words))]

    def line_of(word: int) -> int:
        number, index = places[word]
        return sentences[number].line_of(index)

    findings = []
    for key, doubt in doubts.items():
        number, index = places[doubt.word]
        cells = sentences[number].words[index]
        varying = phrases.get(key)
        if (doubt.score >= LEAST_SCORE or varying) and not is_dismissed(cells, doubt.column):
            finding = Finding(
                line=line_of(doubt.word),
                sent_id=sentences[number].comment("sent_id"),
                word=index + 1,
                form=cells[FORM],
                column=doubt.column,
                annotated=cells[STANDARD_NAMES.index(doubt.column)],
                suggested=doubt.suggested,
                score=round(doubt.score, 2),
                phrase=varying.phrase if varying else None,
                other_line=line_of(varying.other_word) if varying else None,
            )
            findings.append(finding)
    return sorted(findings, key=lambda finding: (-finding.score, finding.line, finding.column))


def _combined(first: Doubt, second: Doubt) -> Doubt:
    """Two doubts of one value add up if they suggest the same. If not, the stronger stands."""
    if first.suggested == second.suggested:
        return first._replace(score=first.score + second.score)
    return max(first, second, key=lambda doubt: doubt.score)
