"""Says what to install when `arcsweep-runtime` is asked for something that needs a package it leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distributions

# The runtime's extras, and what each is for, by the modules that they bring.
_ENCODER = "encoder", "over a pretrained encoder"
EXTRAS = {
    "pyarrow": ("parquet", "with Parquet files or an object store"),
    "python_calamine": ("workbooks", "a workbook's rows"),
    "torch": _ENCODER,
    "transformers": _ENCODER,
}
_FULL = "install the full Arcsweep in its place, with `pip install .` in a clone of its repository."


class NotInstalledError(ModuleNotFoundError):
    """The message says what to install. Commands print it and exit 2."""


@contextmanager
def naming_what_to_install() -> Iterator[None]:
    """Where the full distribution is installed, a missing module is some other fault, and is left as it is."""
    try:
        yield
    except NotInstalledError:
        raise
    except ModuleNotFoundError as error:
        if not error.name or any(distributions(name="arcsweep")):
            raise
        module = error.name.partition(".")[0]
        message = f"this needs {module}, which arcsweep-runtime leaves out. {_remedy(module)}"
        raise NotInstalledError(message, name=module) from error


def _remedy(module: str) -> str:
    """A sweep needs the extras' packages too, and would find another one missing next."""
    if module not in EXTRAS:
        return f"It only parses with exported models. For anything else, {_FULL}"
    extra, purpose = EXTRAS[module]
    return f'To parse {purpose}, run `pip install "arcsweep-runtime[{extra}]"`. For more than parsing, {_FULL}'
