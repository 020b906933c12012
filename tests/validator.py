"""The official UD validator."""

import io
import sys

from udtools import Validator


def is_valid(conllu):
    """Whether a text passes at level 2. The reasons why it does not go to stderr."""
    return Validator(lang="ud", level=2, output=sys.stderr).validate_file_handle(io.StringIO(conllu)).passed()
