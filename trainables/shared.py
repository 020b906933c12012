"""Large values that the driver gives to workers."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


@dataclass(frozen=True)
class Shared(Generic[T]):
    """A large value in Ray's object store. Jobs carry this handle, and a worker keeps the last few values it read."""

    reference: Any  # Ray's `ObjectRef`.

    @classmethod
    def of(cls, value: T) -> "Shared[T]":
        """Put a value in the object store, and return its handle."""
        import ray  # Jobs are defined before Ray may be imported: see `platform.cluster.connection`.

        return cls(ray.put(value))

    def get(self) -> T:
        """Return the value. Other jobs in this process may be given the same object."""
        return cast(T, _read(self.reference))


@lru_cache(8)
def _read(reference: Any) -> Any:
    import ray

    return ray.get(reference)
