"""The error that users can mend themselves."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; commands print it and exit 2."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, with the nearest one suggested.

    Args:
        kind: What the name should name, such as `column`.
        name: What the user wrote.
        known: The names that there are.
    """
    choices = list(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices) or 'none yet'}.")
