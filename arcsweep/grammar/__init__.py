"""Makes a network's predictions keep what is known for certain: a treebank's rules, a lexicon, and a user's own work.

`rulebook` has the rules, `checking` finds where they are broken, and `rules` learns which of them a treebank keeps.
`mending` and `search` change a parse so that it keeps them. `morphology.allowed` applies a lexicon.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from arcsweep.enhanced import PLAIN_ENHANCER, Enhancer
from arcsweep.family import Arcs
from arcsweep.grammar.habits import HabitScores
from arcsweep.grammar.mending import Mender
from arcsweep.grammar.rules import TreeRules
from arcsweep.lexicon import NO_LEXICON, Lexicon
from arcsweep.morphology.allowed import WordAnalyses
from arcsweep.treebank import Treebank


@dataclass(frozen=True)
class Grammar:
    """What a model knows for certain.

    Attributes:
        rules: The rules of well-formed trees that its training data keeps, if it has a record of them.
        lexicon: The analyses of some words.
        enhancer: How its training data writes enhanced graphs.
    """

    rules: TreeRules | None = None
    lexicon: Lexicon = NO_LEXICON
    enhancer: Enhancer = PLAIN_ENHANCER

    def without_morphology(self) -> "Grammar":
        """Return the grammar for parses that have no lemmas or features."""
        return replace(self, rules=self.rules and self.rules.without_morphology())

    def mended(self, given: Treebank, parsed: Treebank, arcs: Arcs, kept: Treebank | None = None) -> Arcs:
        """Return a parser's output for one chunk, changed to keep the rules. It has all columns, and no scores.

        Args:
            given: The sentences as the parser got them. Their heads and labels stay.
            parsed: The sentences with all that was predicted.
            arcs: The parser's output, with the scores of whichever network tagged the words.
            kept: The same sentences with any UPOS and XPOS that must stay.
        """
        confidence = arcs.confidence
        if self.rules and len(parsed):
            arc_scores = arcs.arc_scores or HabitScores(self.rules.habits, parsed, confidence, arcs.label_scores)
            analyses = WordAnalyses(parsed.forms, arcs.analysis_scores, self.lexicon, kept)
            parsed, confidence = Mender(self._rules_with_lexicon, arc_scores, analyses, given).mended(
                parsed, confidence
            )
        tags = parsed.upos, parsed.xpos
        return Arcs(parsed.heads, parsed.labels, confidence, arcs.sources, tags, parsed.morphology)

    @cached_property
    def _rules_with_lexicon(self) -> TreeRules:
        assert self.rules
        return self.rules.allowing(self.lexicon.auxiliaries, copulas=())


NO_GRAMMAR = Grammar()
