import random
import sys

import pytest
from udtools import Validator

from arcsweep.annotation.sentence import FORM
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.training import fit_tokeniser
from tests.arcsweep.tokeniser.sketches import NOUNS, VERBS, annotated, treebank


@pytest.fixture(scope="session")
def tokeniser():
    return fit_tokeniser(treebank())


@pytest.fixture(scope="session")
def validator():
    return Validator(lang="ud", level=2, output=sys.stderr)


@pytest.fixture(scope="session")
def romance(tmp_path_factory):
    """It has been saved and loaded. `_` in a sketch is a space inside a word."""
    rng, sentences = random.Random(0), []
    patterns = [
        "Il vend des {0}+.",
        "Le prix des=de~les {0} monte+.",
        "Ya {verb}ndolo={verb}ndo~lo y {verb}dnos={verb}r~nos hoy+.",
        "Il vend {number}_000 {0} en 1999 et {number} {1}+.",
        "Il aime hoc_sinh et sinh {0}+.",
    ]
    for _ in range(300):
        filled = rng.choice(patterns).format(*rng.sample(NOUNS, 2), verb=rng.choice(VERBS), number=rng.randrange(99))
        sentences.append(annotated(filled))
        for word in sentences[-1].words:
            word[FORM] = word[FORM].replace("_", " ")
    fit_tokeniser(sentences).save(path := tmp_path_factory.mktemp("romance") / "tokeniser")
    return Tokeniser.load(path)
