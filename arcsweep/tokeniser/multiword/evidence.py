"""What the splitter knows about a way to read a token. Each method of `ReadingEvidence` defines some of the columns.

Saved weights and counts are indexed by these hashes, so a change to a column or a template needs a new model format.
"""

import numpy as np

from arcsweep.tokeniser.characters import PUNCTUATION
from arcsweep.tokeniser.counts import HashCounts, grade_count, grade_share
from arcsweep.tokeniser.hashing import SpanHasher, hash_features
from arcsweep.tokeniser.lexicon import LEMMA_TAG, look_up, look_up_column, look_up_tags
from arcsweep.tokeniser.multiword.edits import CandidateReadings, TokenEdits
from arcsweep.tokeniser.sequences import Array, bit_lengths
from arcsweep.tokeniser.tokens import TokenArrays

# What training counts of the gold reading of every token, by name. `hash_features` explains the notation.
COUNTED = {
    "form": "form0",
    "reading": "form0,opening0,closing0",
    "main": "main0",
    "opened": "opening0,main0",
    "near": "near0,main0",
    "rest": "rest0",
    "closed": "rest0,closing0",
    "stem": "stem0",
    "but_one": "but_one0",
    "but_two": "but_two0",
    "first_two": "first_two0",
    "first_three": "first_three0",
    "first_four": "first_four0",
    "last_three": "last_three0",
    "last_four": "last_four0",
    "left_pair": "before0,first_word0",
    "right_pair": "last_word0,after0",
}
TEMPLATES = """
    opening0 closing0 near0 far0 back0,closes0 later0,back0 near0,closes0 edit0,shape0
    times0,share0,split0 times0,share0,opens0,closes0 times0,share0,main_times0,split0 stemless0,times0,share0
    main_times0,opens0,closes0 main_times0,length0,split0 main_times0,opening0 main_times0,closing0
    opened_times0,main_times0,opens0 rest_times0,rest_share0,closes0 opening0,opened_times0,main_times0
    ending0,main_times0 back0,closes0,main_times0 near0,near_share0
    main_tag0,opening0 main_tag0,closing0 main_fine0,closing0 main_tag0,tag0,opens0,closes0 later0,main_tag0
    near0,main_tag0 opening0,length0 closing0,length0 length0,opens0,closes0 back0,closes0,length0
    opening0,first0 opening0,first_two0 opening0,first_three0 first_two0 first_three0 first0,length0
    closing0,last0 closing0,last_two0 closing0,last_three0 last_two0 last_three0 closing0,last_four0
    opening0,last0 opening0,last_two0 first0,last_two0,length0 first0,last0,length0 closing0,first0
    near0,last0 near0,last_two0 near0,first0 near0,first_two0
    begun0,length0,known0 ended0,length0,known0 kin0,length0,known0,opens0,closes0 start_times0,known0
    pattern0 pattern0,opening0 pattern0,closing0 near0,pattern0 pattern_first0 pattern_last0 pattern_first0,length0
    left_pair0 right_pair0 edit0,left_pair0 edit0,right_pair0
    edit0,before0 edit0,before_tag0 edit0,before_fine0 edit0,before_first0 edit0,before_last0 edit0,before_two0
    edit0,before_three0,before_tag0 edit0,before_tag0,shape0 edit0,before_tag0,after_tag0
    edit0,earlier0 edit0,earlier_tag0,before_tag0 edit0,earlier0,before_tag0 edit0,earlier_tag0,before_last0
    edit0,after0 edit0,after_tag0 edit0,after_first0 edit0,after_first0,main_tag0 edit0,after_first0,last0
    edit0,after_two0 near0,after_first0 near0,after_first0,last0 near0,after0 near0,after_tag0 near0,after_shape0
    near0,before_first0 near0,before_last0 far0,before_tag0 far0,before0
    edit0,echo0,before_tag0 edit0,echo0,before0 edit0,echo0,echo_form0,before_tag0
"""
# These follow, if the lexicon has lemmas. A *root* is the longest lemma with which a stem begins.
LEMMA_TEMPLATES = """
    closes0,lemma_tag0,whole_lemma_tag0 closing0,lemma_tag0 closes0,root_tag0,after_root0 closing0,root_tag0,beyond0
    closes0,root_tag0,beyond0,before_stop0 closes0,root_tag0,beyond0,times0
"""
ROOT_LENGTHS = np.arange(12, 1, -1)[:, None]  # The longest comes first.
# Whether the odds of an adposition pass each step is a feature, so that they weigh more the greater they are.
ODDS_STEPS = np.arange(-3, 3.5, 0.5)[:, None]
ECHO_TOKENS = 10  # An earlier token that has a choice is evidence if it is this near. Conjuncts tend to be read alike.
SETTLED = 5  # A token that was seen so often, and always whole, stays whole.
_OTHER_LETTER = 7  # In the pattern of a stem, this code stands for every letter that is not common in affixes.


def open_choices(edits: TokenEdits, tokens: TokenArrays, counts: HashCounts) -> CandidateReadings:
    """Return the candidates, but for those of common tokens that training never split. That spares most of the work."""
    no_affix = np.zeros_like(tokens.forms)
    whole = {"form": tokens.forms, "opening": no_affix, "closing": no_affix}
    keys = hash_features(whole, f"{COUNTED['form']} {COUNTED['reading']}", np.arange(len(tokens)))
    times_seen, times_whole = counts(keys)
    is_open = (times_seen < SETTLED) | (times_whole < times_seen)
    return edits.candidates(tokens, is_open)


class ReadingEvidence:
    """Describes the candidate readings of one text's tokens. Every column is (n_candidates,)."""

    def __init__(self, edits: TokenEdits, tokens: TokenArrays, candidates: CandidateReadings) -> None:
        self._edits = edits
        self._tokens = tokens
        self._candidates = candidates
        self._stem_starts, self._stem_ends = edits.stems(tokens, candidates)
        self._columns = self._affix_columns() | self._stem_columns() | self._word_columns()

    def keys(self) -> Array:
        """Return (len(COUNTED), n_candidates) hashes of what training counts."""
        return hash_features(self._columns, " ".join(COUNTED.values()), np.arange(len(self._stem_starts)))

    def features(self, counts: HashCounts, lexicon: Array, odds: Array) -> tuple[Array, Array]:
        """Hash all that is known of each candidate.

        Args:
            counts: How often training saw each of the `keys`.
            lexicon: (n_slots, n_columns) what is known of words.
            odds: (n_candidates,) the log odds of an adposition at each one's token.

        Returns:
            (n_features, n_candidates) hashes, and (n_candidates,) flags for those whose token training never saw.
        """
        times = dict(zip(COUNTED, counts(self.keys()), strict=True))
        columns = {
            **self._columns,
            **self._shape_columns(lexicon),
            **self._count_columns(times, lexicon),
            **self._context_columns(lexicon),
            **self._echo_columns(odds),
        }
        templates = TEMPLATES
        if lexicon.shape[1] > LEMMA_TAG:
            columns |= self._lemma_columns(lexicon)
            templates += LEMMA_TEMPLATES
        features = hash_features(columns, templates, np.arange(len(odds)))
        return np.concatenate([features, self._odds_features(odds)]), times["form"] == 0

    def _affix_columns(self) -> dict[str, Array]:
        """Describe each candidate's opening and closing."""
        _, opening, closing = self._candidates
        openings = self._edits.openings
        closings = self._edits.closings
        return {
            "opening": opening,
            "closing": closing,
            "edit": opening << 32 | closing,
            "near": openings.near_words[opening],  # The opening's word that is next to the stem.
            "far": openings.first_words[opening],
            "back": closings.hashes[closing],  # The closing's letters.
            "ending": closings.first_words[closing],  # What the closing adds to the stem's word.
            "later": closings.later_words[closing],  # The closing's further words.
        }

    def _stem_columns(self) -> dict[str, Array]:
        """Hash the stem without its last one or two letters, and its first and last few letters."""
        spans = self._tokens.text.spans
        starts = self._stem_starts
        ends = self._stem_ends
        columns = {
            "but_one": spans(starts, np.maximum(ends - 1, starts)),
            "but_two": spans(starts, np.maximum(ends - 2, starts)),
        }
        for size, suffix in enumerate(["", "_two", "_three", "_four"], 1):
            columns[f"first{suffix}"] = spans.first(starts, ends, size)
            columns[f"last{suffix}"] = spans.last(starts, ends, size)
        return columns

    def _word_columns(self) -> dict[str, Array]:
        """Hash the token, its neighbours, and the words that each candidate reads it as."""
        token, opening, closing = self._candidates
        closings = self._edits.closings
        spans = self._tokens.text.spans
        stem = spans(self._stem_starts, self._stem_ends)
        # The main word is the stem with the ending that the closing gives it.
        main = stem + closings.first_words[closing] * spans.powers[self._stem_ends - self._stem_starts]
        return {
            "form": self._tokens.forms[token],
            "before": self._tokens.forms[token - 1],
            "after": self._tokens.forms[token + 1],
            "stem": stem,
            "main": main,
            "rest": spans(self._stem_starts, self._tokens.ends[token]),  # The token after its opening.
            "first_word": np.where(opening > 0, self._edits.openings.first_words[opening], main),
            "last_word": np.where(closings.added_words[closing] > 0, closings.last_words[closing], main),
        }

    def _shape_columns(self, lexicon: Array) -> dict[str, Array]:
        """Describe in outline what each candidate does, and what kind of stem and main word it leaves."""
        token, opening, closing = self._candidates
        closings = self._edits.closings
        text = self._tokens.text
        starts = self._stem_starts
        ends = self._stem_ends
        # A pattern shows only those letters of the stem that are common in affixes.
        patterns = SpanHasher(np.where(text.among(self._edits.common_letters), text.codes, _OTHER_LETTER))
        main_tag, main_fine_tag, _ = look_up(lexicon, self._columns["main"])
        return {
            "opens": opening > 0,
            "closes": np.where(closings.spells[closing], closing > 0, 2),  # 2 is a closing that changes letters.
            "split": opening + closing > 0,
            "stemless": closings.stemless[closing],
            "length": np.minimum(ends - starts, 8),
            "shape": self._tokens.shapes[token],
            "main_tag": main_tag,
            "main_fine": main_fine_tag,
            "pattern": patterns(starts, ends),
            "pattern_first": patterns.first(starts, ends, 4),
            "pattern_last": patterns.last(starts, ends, 4),
        }

    def _lemma_columns(self, lexicon: Array) -> dict[str, Array]:
        """Describe the lemmas that the token and its main word may be, and the stem's root and what follows that."""
        text = self._tokens.text
        starts = self._stem_starts
        ends = self._stem_ends
        tags = look_up_column(lexicon, text.spans(starts, starts + ROOT_LENGTHS), LEMMA_TAG)
        tags[starts + ROOT_LENGTHS > ends] = 0
        longest = (tags > 0).argmax(0)
        root_tags = tags[longest, np.arange(len(starts))]
        root_ends = np.minimum(starts + ROOT_LENGTHS[longest, 0], ends)
        following = self._tokens.starts[self._candidates.tokens + 1]
        return {
            "lemma_tag": look_up_column(lexicon, self._columns["main"], LEMMA_TAG),
            "whole_lemma_tag": look_up_column(lexicon, self._columns["form"], LEMMA_TAG),
            "root_tag": root_tags,
            "after_root": np.where(root_tags > 0, text.spans(root_ends, ends), 1),
            "beyond": np.where(root_tags > 0, np.minimum(ends - root_ends, 5), 6),  # The letters after the root.
            "before_stop": np.where(text.stops[following], 2, text.kinds[following] >= PUNCTUATION),
        }

    def _count_columns(self, times: dict[str, Array], lexicon: Array) -> dict[str, Array]:
        """Grade how often training saw each part of each candidate. `times` has the names of `COUNTED`."""
        # A stem's kin are the stems and words that differ from it by their last letters. Each gives one bit.
        kin = [times[name] for name in ("stem", "but_one", "but_two")]
        kin += [look_up_tags(lexicon, self._columns[name]) for name in ("but_one", "but_two")]
        return {
            "times": grade_count(times["form"]),
            "share": grade_share(times["reading"], times["form"]),
            "main_times": grade_count(times["main"]),
            "known": times["main"] > 0,
            "opened_times": grade_count(times["opened"]),
            "start_times": bit_lengths(times["first_two"]),
            "near_share": grade_share(times["near"], times["main"]) + 8 * np.minimum(times["main"], 3),
            "rest_times": grade_count(times["rest"]),
            "rest_share": grade_share(times["closed"], times["rest"]),
            "begun": grade_count(times["first_three"]) * 8 + grade_count(times["first_four"]),
            "ended": grade_count(times["last_three"]) * 8 + grade_count(times["last_four"]),
            "kin": np.packbits(np.array(kin) > 0, axis=0)[0],
            "left_pair": np.minimum(times["left_pair"], 2),
            "right_pair": np.minimum(times["right_pair"], 2),
        }

    def _context_columns(self, lexicon: Array) -> dict[str, Array]:
        """Describe the token after each candidate's, and the two before it. An unknown token's tag is its shape."""
        tokens = self._tokens
        known_tags, fine_tags, _ = look_up(lexicon, tokens.forms)
        tags = np.where(known_tags > 0, known_tags, tokens.shapes)
        token = self._candidates.tokens
        earlier = np.maximum(token - 2, 0)
        before = token - 1
        after = token + 1
        return {
            "tag": tags[token],
            "earlier": tokens.forms[earlier],
            "earlier_tag": tags[earlier],
            "before_tag": tags[before],
            "before_fine": fine_tags[before],
            "before_first": tokens.prefixes(before, 1),
            "before_last": tokens.suffixes(before, 1),
            "before_two": tokens.suffixes(before, 2),
            "before_three": tokens.suffixes(before, 3),
            "after_tag": tags[after],
            "after_shape": tokens.shapes[after],
            "after_first": tokens.prefixes(after, 1),
            "after_two": tokens.suffixes(after, 2),
        }

    def _echo_columns(self, odds: Array) -> dict[str, Array]:
        """Describe the last token before each candidate's that had a choice too. They are 0 if it is not near."""
        token = self._candidates.tokens
        echo = token.searchsorted(token) - 1  # The last candidate of that token.
        is_near = (echo >= 0) & (token - token[echo] <= ECHO_TOKENS)
        expects_adposition = odds[echo] > 1
        return {
            "echo": np.where(is_near, 1 + expects_adposition, 0),
            "echo_form": np.where(is_near, self._columns["form"][echo], 0),
        }

    def _odds_features(self, odds: Array) -> Array:
        """Return (len(ODDS_STEPS), n_candidates) hashes of each edit, each step, and whether the odds pass it."""
        step_numbers = np.arange(len(ODDS_STEPS))[:, None]
        edit_and_step = self._columns["edit"] * len(ODDS_STEPS) + step_numbers
        values = edit_and_step * 2 + (odds > ODDS_STEPS)
        # They are negated, or their hashes would be those of the first of `TEMPLATES`.
        hashes = hash_features({"step": ~values.ravel()}, "step0", np.arange(values.size))
        return hashes.reshape(values.shape)
