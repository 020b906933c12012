"""The official UD validator."""

import io
import sys
from functools import cache

from udtools import Validator


class _CurrentStderr:
    """pytest gives each test another stderr."""

    def write(self, text):
        return sys.stderr.write(text)


@cache  # It is slow to make.
def _validator():
    return Validator(lang="ud", level=2, output=_CurrentStderr())


def is_valid(conllu):
    """Whether a text passes at level 2. The reasons why it does not go to stderr."""
    return _validator().validate_file_handle(io.StringIO(conllu)).passed()
