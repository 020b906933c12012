"""Lets a run leave out a bad file and go on with the next."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import TypeVar

from arcsweep.errors import InputError

Item = TypeVar("Item")
OnFault = Callable[[InputError], None]  # It is told why a file is left out.

_BYTES_IN_MEMORY = 2**24  # What a larger file holds waits on the disk.


def all_or_nothing(items: Iterable[Item], on_fault: OnFault | None) -> Iterator[Item]:
    """Yield what one file holds, or none of it if the file turns out to be bad.

    Args:
        items: The file's lines, rows or sentences, as they are read. All are read before the first is yielded, and they
            are read only once, so the file may be a pipe.
        on_fault: What takes the error of a bad file. With None the items are passed on as they come, and so is the
            error.
    """
    if on_fault is None:
        yield from items
        return
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as spool:
        count = 0
        try:
            for item in items:
                pickle.dump(item, spool)
                count += 1
        except InputError as error:
            on_fault(error)
            return
        spool.seek(0)
        for _ in range(count):
            yield pickle.load(spool)
