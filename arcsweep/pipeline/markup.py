"""Cuts the text of HTML or Markdown into sentences whose offsets and spacing are those of the source."""

import re
from collections.abc import Iterable, Iterator

from arcsweep.annotation.sentence import FORM, MISC, Sentence, surface_tokens
from arcsweep.files.markup.visible import VisibleText
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.spacing import NO_SPACE_AFTER, token_misc

_TOKEN_RANGE = re.compile(r"TokenRange=([0-9]+):([0-9]+)")


def segment_markup(source: str, visible: VisibleText, tokeniser: Tokeniser) -> Iterator[Sentence]:
    """Stream the sentences of the text that was found in a source.

    `TokenRange` cuts the source. The markup between two tokens is in `SpacesAfter`, and that inside a token is in
    `Verbatim`, so `rebuild` gives the source. `SpaceAfter=No` and `# text` are those of the visible text.
    """
    return _SourceWriter(source, visible).rewritten(tokeniser.segment([str(visible)]))


class _SourceWriter:
    """Rewrites the MISC of one document's tokens, in order, from places in its text to places in its source."""

    def __init__(self, source: str, visible: VisibleText) -> None:
        self._source = source
        self._visible = visible
        self._done = 0  # The tokens so far rebuild the source up to this offset.

    def rewritten(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Yield each sentence once the next has come, since its last gap runs up to that one's first token."""
        held = None
        for sentence in sentences:
            if held:
                first_token, _ = next(surface_tokens(sentence))
                next_start, _ = self._range_of(first_token)
                yield self._rewrite_sentence(held, next_start)
            held = sentence
        if held:
            yield self._rewrite_sentence(held, len(self._source))

    def _rewrite_sentence(self, sentence: Sentence, next_start: int) -> Sentence:
        tokens = list(surface_tokens(sentence))
        starts = [self._range_of(token)[0] for token, _ in tokens]
        new_lines = {}  # The new line of each multiword token, by its old one.
        for (token, words), gap_end in zip(tokens, [*starts[1:], next_start], strict=True):
            old_line = "\t".join(token)
            token[MISC] = self._misc_of(token, gap_end)
            is_multiword = token is not words[0]
            if is_multiword:
                new_lines[old_line] = "\t".join(token)
                for word in words:
                    word[MISC] = "TokenRange={}:{}".format(*self._range_of(word))
        sentence.non_word_lines = [(before, new_lines.get(line, line)) for before, line in sentence.non_word_lines]
        return sentence

    def _misc_of(self, token: list[str], gap_end: int) -> str:
        """Return the MISC of the next token, whose gap runs up to the offset `gap_end` of the source."""
        start, end = self._range_of(token)
        start = max(start, self._done)  # One reference can spell two tokens. The first then takes all of it.
        before = self._source[self._done : start]
        after = self._source[end:gap_end]
        self._done = max(end, gap_end)
        misc = token_misc(start, self._source[start:end], token[FORM], before, after)
        has_only_markup_after = after and NO_SPACE_AFTER in token[MISC]
        return f"{NO_SPACE_AFTER}|{misc}" if has_only_markup_after else misc

    def _range_of(self, cells: list[str]) -> tuple[int, int]:
        """Return the start and end in the source of a token or a word that has not been rewritten."""
        ((start, end),) = _TOKEN_RANGE.findall(cells[MISC])
        return self._visible.source_range(int(start), int(end))
