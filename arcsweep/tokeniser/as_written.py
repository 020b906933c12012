"""Puts back into forms what cleaning took out of them, for scorers that compare a parse's characters with gold ones."""

import unicodedata
from collections.abc import Iterator, Sequence

from arcsweep.annotation.plain import plain_text
from arcsweep.annotation.sentence import FORM, MISC, Sentence, surface_tokens
from arcsweep.tokeniser.spacing import token_misc, token_offsets


def spell_as_written(sentences: Sequence[Sentence], text: str) -> None:
    """Give tokens their ligatures and invisible characters again, in place, and correct each `# text` to match.

    Args:
        sentences: All that a tokeniser cut from a text. They are not parsed yet, so MISC has only its own items.
        text: That text. An invisible character between two tokens goes to the second.
    """
    if plain_text(text) == text:
        return
    spans = [span for sentence in sentences for span in token_offsets(sentence)]
    written = _written_tokens(text, spans)
    for sentence in sentences:
        _respell(sentence, written)


def _written_tokens(text: str, spans: list[tuple[int, int]]) -> Iterator[tuple[str, str, bool]]:
    """Yield each token's form as it is written, its MISC, and whether a space follows it."""
    previous_end = 0
    for index, (start, end) in enumerate(spans):
        is_last = index + 1 == len(spans)
        gap_before = text[previous_end:start]
        gap_after = text[end : None if is_last else spans[index + 1][0]]
        source = text[start:end]
        form = "".join(gap_before.split()) + " ".join(source.split())
        if is_last:
            form += "".join(gap_after.split())
        form = unicodedata.normalize("NFC", form)
        spaces_before = gap_before if index == 0 else ""
        yield form, token_misc(start, source, form, spaces_before, gap_after), bool(gap_after)
        previous_end = end


def _respell(sentence: Sentence, written: Iterator[tuple[str, str, bool]]) -> None:
    """Give a sentence's tokens the next items of `_written_tokens`."""
    new_lines = {}
    sentence_text = ""
    for (token, _), (form, misc, has_space_after) in zip(surface_tokens(sentence), written, strict=False):
        old_line = "\t".join(token)
        token[FORM] = form
        token[MISC] = misc
        new_lines[old_line] = "\t".join(token)
        sentence_text += f"{form} " if has_space_after else form
    new_lines[f"# text = {sentence.comment('text')}"] = f"# text = {sentence_text.rstrip()}"
    sentence.non_word_lines = [(place, new_lines.get(line, line)) for place, line in sentence.non_word_lines]
