"""What a parse keeps of its input's annotation."""

from dataclasses import dataclass, fields
from typing import Self

from arcsweep.errors import unknown_name


@dataclass(frozen=True)
class Keep:
    """The columns of its input that a parse keeps. In those, it fills in only the words that have `_`."""

    tags: bool = False  # UPOS and XPOS.
    arcs: bool = False  # HEAD and DEPREL.
    deps: bool = False  # The enhanced graph: DEPS and the empty nodes.
    lemmas: bool = False
    feats: bool = False

    @classmethod
    def named(cls, typed: str) -> Self:
        """Read the value of `--keep`, such as `tags,arcs`."""
        names = typed.lower().replace(",", " ").split()
        known = [field.name for field in fields(cls)]
        for name in names:
            if name not in known:
                raise unknown_name("thing to keep", name, known)
        return cls(**dict.fromkeys(names, True))


NOTHING = Keep()
