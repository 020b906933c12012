"""A joint corpus: several treebanks that one model learns from together, each of which is a domain."""

from collections.abc import Sequence

from arcsweep.corpora import Corpus
from arcsweep.corpora.names import slug
from arcsweep.errors import InputError

SEVERAL_LANGUAGES = "mul"  # ISO 639's code.


def joined(treebanks: Sequence[Corpus]) -> Corpus:
    """Return one corpus of several that have one domain each. It is named after their languages, as `joint-af-wo`.

    Raises:
        InputError: Two have the same name.
    """
    members: dict[str, Corpus] = {}
    for treebank in treebanks:
        if treebank.name in members:
            raise InputError(f"{treebank.name} is named twice, and a joint corpus has one domain of each name.")
        members[treebank.name] = treebank
    languages = sorted({treebank.language for treebank in treebanks})
    vectors = {treebank.vectors for treebank in treebanks}
    return Corpus(
        name=slug("-".join(["joint", *languages])),
        train=[sentence for treebank in treebanks for sentence in treebank.train],
        dev={name: dev for name, member in members.items() for dev in member.dev.values()},
        test={name: test for name, member in members.items() for test in member.test.values()},
        licences={source: terms for treebank in treebanks for source, terms in treebank.licences.items()},
        vectors=vectors.pop() if len(vectors) == 1 else None,
        language=languages[0] if len(languages) == 1 else SEVERAL_LANGUAGES,
        members=members,
    )
