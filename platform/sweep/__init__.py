"""The sweep: experiments yield jobs, the engine runs them, and the best on dev are tested and registered."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from platform.sweep.driver.library import NoWinnerError, SweepInterrupted, run

__all__ = ["NoWinnerError", "SweepInterrupted", "run"]


def __getattr__(name: str) -> Any:
    """Import these only when they are asked for, since the command must refuse bad input without loading Optuna."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from platform.sweep.driver import library

    return getattr(library, name)
