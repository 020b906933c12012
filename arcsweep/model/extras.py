"""Says what to install when `arcsweep-runtime` is asked for something that needs a package it leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distributions

_ENCODER = ("encoder", "over a pretrained encoder")
_TORCH = ("torch", "on a GPU, or with an encoder that is stored in float32")
# For each module that an extra of the runtime brings: that extra's name, and what it lets a user parse.
EXTRAS = {
    "onnxruntime": _ENCODER,
    "pyarrow": ("parquet", "with Parquet files or an object store"),
    "python_calamine": ("workbooks", "a workbook's rows"),
    "tokenizers": _ENCODER,
    "torch": _TORCH,
    "transformers": _TORCH,
}
_INSTALL_FULL = "install the full Arcsweep in its place, with `pip install .` in a clone of its repository."


class NotInstalledError(ModuleNotFoundError):
    """A package is missing from the runtime. The message says what to install; commands print it and exit 2."""


@contextmanager
def naming_what_to_install() -> Iterator[None]:
    """Turn a failed import into a `NotInstalledError`.

    Where the full distribution is installed, a missing module is some other fault, and its error is left as it is.
    """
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
    """Say how to get a module.

    The full distribution is named beside an extra, since a sweep needs the extras' packages too, and would find
    another one missing next.
    """
    if module not in EXTRAS:
        return f"It only parses with exported models. For anything else, {_INSTALL_FULL}"
    extra, purpose = EXTRAS[module]
    return f'To parse {purpose}, run `pip install "arcsweep-runtime[{extra}]"`. For more than parsing, {_INSTALL_FULL}'
