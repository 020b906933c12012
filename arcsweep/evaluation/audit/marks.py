"""An audit's suggestions as items of MISC. The page reads and writes the same items.

`AuditDEPREL=7.25:obj` suggests the label `obj`, with the score 7.25. `AuditDEPREL=dismissed` says that a person has
looked at the label, and kept it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from arcsweep.annotation.sentence import DEPS, MISC, Sentence
from arcsweep.errors import InputError
from arcsweep.evaluation.audit.findings import Finding

_SUGGESTION = re.compile(r"Audit(HEAD|DEPREL|UPOS|FEATS|LEMMA)=[0-9.]+:")


def is_dismissed(word: list[str], column: str) -> bool:
    """Return whether a word's MISC says that one of its columns is not to be doubted again."""
    return f"Audit{column}=dismissed" in word[MISC].split("|")


def check_has_misc(sentences: Iterable[Sentence], source: str) -> None:
    """Raise `InputError` unless the sentences' file has the column that suggestions go in."""
    for sentence in sentences:
        is_conll_x = any(word[DEPS].isdecimal() for word in sentence.words)
        if is_conll_x or "MISC" not in sentence.layout.names:
            raise InputError(
                f"{source}, line {sentence.line}: there is no column MISC for the suggestions. Leave out --out."
            )


def with_suggestions(lines: list[str], sentences: Iterable[Sentence], findings: Iterable[Finding]) -> str:
    """Return a file's text with these suggestions in place of any earlier ones. Only lines that get or lose one change.

    Args:
        lines: The file's lines, with their line ends.
        sentences: All its sentences, as they were read.
        findings: What to suggest.
    """
    items_by_line = defaultdict(list)
    for finding in findings:
        value = finding.suggested.replace("\\", r"\\").replace("|", r"\p")  # As in UD's `SpacesAfter`.
        items_by_line[finding.line].append(f"Audit{finding.column}={finding.score:.2f}:{value}")
    written = list(lines)
    for sentence in sentences:
        for index, word in enumerate(sentence.words):
            number = sentence.line_of(index)
            kept = [item for item in word[MISC].split("|") if item != "_" and not _SUGGESTION.match(item)]
            misc = "|".join(kept + items_by_line[number]) or "_"
            if misc != word[MISC]:
                line = lines[number - 1]
                line_end = line.removeprefix(line.rstrip("\r\n"))
                cells = [*word[:MISC], misc, *word[MISC + 1 :]]
                written[number - 1] = sentence.layout.arrange("\t".join(cells)) + line_end
    return "".join(written)
