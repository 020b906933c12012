"""A Ray task that tags and parses a share of some unlabelled text."""

from threadpoolctl import threadpool_limits

from arcsweep.family import load_parser
from arcsweep.files import Arrays, as_folder
from arcsweep.model import parse_tagged
from arcsweep.treebank import Treebank
from arcsweep.vectors import Vectors
from trainables.common import device


def label(family: str, files: Arrays, words: Treebank) -> Treebank:
    """`files` hold a saved parser of a family that uses an encoder."""
    with as_folder(files) as folder:
        parser = load_parser(family, folder, Vectors.none(), device())
        with threadpool_limits(1):
            return parse_tagged(parser, words)[0]
