"""Gold sentences as the running text that the tokeniser learns from."""

from collections.abc import Sequence

import numpy as np
import regex

from arcsweep.annotation.plain import plain_form
from arcsweep.annotation.sentence import FORM, LEMMA, UPOS, Sentence, surface_tokens
from arcsweep.tokeniser.characters import SPACE, UPPER, Characters
from arcsweep.tokeniser.labels import GAP, NOTHING, SENTENCE, TOKEN
from arcsweep.tokeniser.lexicon import WordSightings, hash_beginnings
from arcsweep.tokeniser.multiword.affixes import Reading
from arcsweep.tokeniser.sentences import MAX_TOKEN_WORDS
from arcsweep.tokeniser.sequences import Array, previous_values
from arcsweep.tokeniser.spelling import GoldPiece, running_text, spell
from arcsweep.tokeniser.tokens import TokenArrays, word_spans

_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")


class LabelledText:
    """A text with the right label for each of its items.

    Attributes:
        source: The text.
        text: Its items.
        labels: (n_items,) their gold labels. Every space ends a token here, even one that is inside a word.
        is_joined: (n_items,) whether each item follows a space that is inside a word.
    """

    def __init__(self, pieces: Sequence[GoldPiece]) -> None:
        texts = [piece.text for piece in pieces]
        self.source = "".join(texts)
        self.text = Characters.of(self.source)
        self._piece_offsets = np.cumsum([0, *map(len, texts[:-1])])
        item_labels = self._by_item([piece.label for piece in pieces])
        is_space = self.text.kinds <= SPACE
        least_labels = np.where(previous_values(is_space), TOKEN, NOTHING)
        self.labels = np.where(is_space, GAP, np.maximum(item_labels, least_labels))
        self.is_joined = (self.labels == TOKEN) & (item_labels == NOTHING)

    def _by_item(self, values: list[int]) -> Array:
        """Give each piece's value to the item that starts with its first character. Return (n_items,), 0 elsewhere."""
        by_offset = np.zeros(len(self.source) + 1, np.int64)
        by_offset[self._piece_offsets] = values
        by_item: Array = by_offset[self.text.offsets]
        return by_item


class GoldText(LabelledText):
    """Some gold sentences as running text, with the right answer to each of the tokeniser's questions.

    Attributes:
        sentences: The sentences, spelt out.
        words: What a lexicon needs to know of each word.
        tokens: The tokens that `labels` mark.
        tags: (n_tokens,) the number of the UPOS of each token's first word.
        readings: Each multiword token with its words, by its index in `tokens`.
    """

    def __init__(self, sentences: Sequence[Sentence], has_spacing: bool, tag_numbers: dict[str, int]) -> None:
        """Spell the sentences out. If their treebank does not mark spaces, as `has_spacing` says, they are guessed."""
        self.sentences = [spell(sentence, has_spacing) for sentence in sentences]
        pieces = running_text(self.sentences)
        super().__init__(pieces)
        tags = self._by_item([tag_numbers[piece.tag] for piece in pieces])
        fine_tags = self._by_item([tag_numbers[piece.fine_tag] for piece in pieces])
        item_tags = np.column_stack([tags, fine_tags])
        self.words = self._sight_words(item_tags, *_sight_lemmas(sentences, tag_numbers))
        self.tokens = TokenArrays(self.text, self.labels)
        self.tags = item_tags[self.tokens.starts, 0]
        opens_token = [piece.label in (TOKEN, SENTENCE) for piece in pieces]
        self.readings = self._find_readings(sentences, self._piece_offsets[opens_token])

    def _sight_words(self, item_tags: Array, lemmas: Array, lemma_tags: Array) -> WordSightings:
        """Describe the words, given the (n_items, 2) numbers of the UPOS and XPOS at each item, and their lemmas."""
        starts, ends = word_spans(self.labels)
        return WordSightings(
            hashes=self.text.spans(starts, ends),
            tags=item_tags[starts],
            is_inner=self.labels[starts] != SENTENCE,
            is_capitalised=self.text.kinds[starts] == UPPER,
            beginnings=hash_beginnings(self.text.spans, starts, ends),
            lemmas=lemmas,
            lemma_tags=lemma_tags,
        )

    def _find_readings(self, sentences: Sequence[Sentence], offsets: Array) -> dict[int, Reading]:
        """Return the multiword tokens that can be learnt, given the offset of each of the treebank's tokens."""
        token_offsets = self.text.offsets[self.tokens.starts].tolist()
        index_at = {offset: index for index, offset in enumerate(token_offsets)}
        gold_tokens = (token for sentence in sentences for token in surface_tokens(sentence))
        readings = {}
        for offset, (token, words) in zip(offsets.tolist(), gold_tokens, strict=True):
            if 1 < len(words) <= MAX_TOKEN_WORDS and len(token[FORM].split()) == 1 and offset in index_at:
                readings[index_at[offset]] = (_folded_form(token), tuple(_folded_form(word) for word in words))
        return readings


def _sight_lemmas(sentences: Sequence[Sentence], tag_numbers: dict[str, int]) -> tuple[Array, Array]:
    """Return the (n_lemmas,) hashes of the lemmas that are made of letters, and the numbers of their words' UPOS."""
    words = [word for sentence in sentences for word in sentence.words if _LETTERS.fullmatch(word[LEMMA])]
    text = Characters.of(" ".join(word[LEMMA] for word in words))
    gaps = np.flatnonzero(text.kinds <= SPACE)
    return text.spans(gaps[:-1] + 1, gaps[1:]), np.array([tag_numbers[word[UPOS]] for word in words], np.int64)


def _folded_form(cells: list[str]) -> str:
    return plain_form(cells[FORM]).lower().replace("’", "'")
