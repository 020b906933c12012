"""Keeps caches out of the pickles and copies of a model's parts."""

from functools import cached_property
from typing import Any


class PicklesWithoutCaches:
    """Leaves the values of its cached properties out of pickles and copies, which make them again when needed.

    A cache may be laid out for this processor's registers, and another thread may be filling it.
    """

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self).copy()  # Another thread may add to the original while it is read.
        return {name: value for name, value in state.items() if not self._is_cache(name)}

    @classmethod
    def _is_cache(cls, name: str) -> bool:
        return isinstance(getattr(cls, name, None), cached_property)
