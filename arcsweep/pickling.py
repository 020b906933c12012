"""What a part of a model leaves behind when it is pickled or copied."""

from functools import cached_property
from typing import Any


class PicklesWithoutCaches:
    """Leaves the values of its cached properties out of pickles and copies, which make them again when needed.

    A cache may be laid out for this processor's registers, and another thread may be filling it.
    """

    def __getstate__(self) -> dict[str, Any]:
        return self._without_caches(vars(self).copy())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The pickles of earlier releases hold caches."""
        vars(self).update(self._without_caches(state))

    @classmethod
    def _without_caches(cls, state: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value for name, value in state.items() if not isinstance(getattr(cls, name, None), cached_property)
        }
