"""What the splitter knows about a way to read a token.

Saved weights and counts are indexed by these hashes, so a change to a column or a template needs a new model format.
"""

import numpy as np

from arcsweep.tokeniser.characters import Array, Spans
from arcsweep.tokeniser.classifier import hash_features
from arcsweep.tokeniser.counts import Counts, magnitude, share
from arcsweep.tokeniser.edits import Candidates, Edits
from arcsweep.tokeniser.features import FINE_TAG, TAG, look_up
from arcsweep.tokeniser.tokens import Tokens

# The main word is the stem with the ending that the closing gives it. The rest is the token after its opening.
# Near and far are the opening's last and first words. Back and later are the closing's letters and further words.
# First and last are letters of the stem. A pattern shows only the letters of the stem that are common in affixes.
COUNTED = {
    "form": "form0", "reading": "form0,opening0,closing0", "main": "main0", "opened": "opening0,main0",
    "near": "near0,main0", "rest": "rest0", "closed": "rest0,closing0", "stem": "stem0",
    "but_one": "but_one0", "but_two": "but_two0", "first_two": "first_two0", "first_three": "first_three0",
    "first_four": "first_four0", "last_three": "last_three0", "last_four": "last_four0",
    "left_pair": "before0,first_word0", "right_pair": "last_word0,after0",
}  # fmt: skip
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
ODDS_STEPS = np.arange(-3, 3.5, 0.5)[:, None]  # Each is a feature, so that the odds weigh more the greater they are.
ECHO_TOKENS = 10  # How far back another token with a choice is heard. Conjuncts tend to be read alike.
SETTLED = 5  # A token that was seen so often, and always whole, stays whole.
_SIZES = {"": 1, "_two": 2, "_three": 3, "_four": 4}


def open_choices(edits: Edits, tokens: Tokens, counts: Counts) -> Candidates:
    """The candidates, but for those of common tokens that training never split. That spares most of the work."""
    found = edits.candidates(tokens)
    here = np.arange(len(tokens.forms))
    whole = {"form": tokens.forms, "opening": tokens.forms * 0, "closing": tokens.forms * 0}
    times, unsplit = counts(hash_features(whole, f"{COUNTED['form']} {COUNTED['reading']}", here))
    return found.at(((times < SETTLED) | (unsplit < times))[found.tokens])


class Evidence:
    """The candidates of one text."""

    def __init__(self, edits: Edits, tokens: Tokens, found: Candidates) -> None:
        self.edits, self.tokens, self.found = edits, tokens, found
        self.starts, self.ends = starts, ends = edits.stems(tokens, found)
        (here, opening, closing), openings, closings = found, edits.openings, edits.closings
        stem = tokens.spans(starts, ends)
        main = stem + closings.first_words[closing] * tokens.spans.powers[ends - starts]
        self.columns = {
            "form": tokens.forms[here], "before": tokens.forms[here - 1], "after": tokens.forms[here + 1],
            "opening": opening, "closing": closing, "edit": opening << 32 | closing,
            "near": openings.near_words[opening], "far": openings.first_words[opening],
            "back": closings.hashes[closing], "ending": closings.first_words[closing],
            "later": closings.later_words[closing],
            "stem": stem, "main": main, "rest": tokens.spans(starts, tokens.ends[here]),
            "first_word": np.where(opening > 0, openings.first_words[opening], main),
            "last_word": np.where(closings.words[closing] > 0, closings.last_words[closing], main),
            "but_one": tokens.spans(starts, np.maximum(ends - 1, starts)),
            "but_two": tokens.spans(starts, np.maximum(ends - 2, starts)),
            **{f"first{name}": tokens.spans.first(starts, ends, size) for name, size in _SIZES.items()},
            **{f"last{name}": tokens.spans.last(starts, ends, size) for name, size in _SIZES.items()},
        }  # fmt: skip

    def keys(self) -> Array:
        """(len(COUNTED), candidates) hashes of what training counts."""
        return hash_features(self.columns, " ".join(COUNTED.values()), np.arange(len(self.starts)))

    def features(self, counts: Counts, lexicon: Array, odds: Array) -> tuple[Array, Array]:
        """(features, candidates) hashes, and which candidates are of tokens that training never saw."""
        times = dict(zip(COUNTED, counts(self.keys()), strict=True))
        columns = self.columns | self._of_token(lexicon) | self._of_counts(times, lexicon)
        columns |= self._of_context(lexicon, odds)
        steps = (self.columns["edit"] * len(ODDS_STEPS) + np.arange(len(ODDS_STEPS))[:, None]) * 2 + (odds > ODDS_STEPS)
        # Negated, or the hashes would be those of the first template.
        stepped = hash_features({"step": ~steps.ravel()}, "step0", np.arange(steps.size)).reshape(steps.shape)
        return np.concatenate([hash_features(columns, TEMPLATES, np.arange(len(odds))), stepped]), times["form"] == 0

    def _of_token(self, lexicon: Array) -> dict[str, Array]:
        (here, opening, closing), text, starts, ends = self.found, self.tokens.text, self.starts, self.ends
        patterns = Spans(np.where(text.among(self.edits.common_letters), text.codes, 7))
        main = look_up(lexicon, self.columns["main"])
        return {
            "opens": opening > 0, "closes": np.where(self.edits.closings.spells[closing], closing > 0, 2),
            "split": opening + closing > 0, "stemless": self.edits.closings.stemless[closing],
            "length": np.minimum(ends - starts, 8), "shape": self.tokens.shapes[here],
            "main_tag": main[TAG], "main_fine": main[FINE_TAG], "pattern": patterns(starts, ends),
            "pattern_first": patterns.first(starts, ends, 4), "pattern_last": patterns.last(starts, ends, 4),
        }  # fmt: skip

    def _of_counts(self, times: dict[str, Array], lexicon: Array) -> dict[str, Array]:
        kin = [times[name] for name in ("stem", "but_one", "but_two")]
        kin += [look_up(lexicon, self.columns[name])[TAG] for name in ("but_one", "but_two")]
        return {
            "times": magnitude(times["form"]), "share": share(times["reading"], times["form"]),
            "main_times": magnitude(times["main"]), "known": times["main"] > 0,
            "opened_times": magnitude(times["opened"]), "start_times": np.frexp(times["first_two"])[1],
            "near_share": share(times["near"], times["main"]) + 8 * np.minimum(times["main"], 3),
            "rest_times": magnitude(times["rest"]), "rest_share": share(times["closed"], times["rest"]),
            "begun": magnitude(times["first_three"]) * 8 + magnitude(times["first_four"]),
            "ended": magnitude(times["last_three"]) * 8 + magnitude(times["last_four"]),
            "kin": np.packbits(np.array(kin) > 0, axis=0)[0],
            "left_pair": np.minimum(times["left_pair"], 2), "right_pair": np.minimum(times["right_pair"], 2),
        }  # fmt: skip

    def _of_context(self, lexicon: Array, odds: Array) -> dict[str, Array]:
        tokens, here = self.tokens, self.found.tokens
        tag, fine, _ = look_up(lexicon, tokens.forms)
        tag = np.where(tag > 0, tag, tokens.shapes)
        earlier, before, after = np.maximum(here - 2, 0), here - 1, here + 1
        echo = here.searchsorted(here) - 1
        is_heard = (echo >= 0) & (here - here[echo] <= ECHO_TOKENS)
        return {
            "tag": tag[here], "earlier": tokens.forms[earlier], "earlier_tag": tag[earlier],
            "before_tag": tag[before], "before_fine": fine[before], "before_first": tokens.begin(before, 1),
            "before_last": tokens.end(before, 1), "before_two": tokens.end(before, 2),
            "before_three": tokens.end(before, 3),
            "after_tag": tag[after], "after_shape": tokens.shapes[after], "after_first": tokens.begin(after, 1),
            "after_two": tokens.end(after, 2),
            "echo": is_heard * (1 + (odds[echo] > 1)), "echo_form": is_heard * self.columns["form"][echo],
        }  # fmt: skip
