"""Lends a parser's encoder to its model's tokeniser."""

from arcsweep.errors import InputError
from arcsweep.family import Parser
from arcsweep.nn.stored_encoders import Encoding, StoredEncoder
from arcsweep.parsers.ensemble.parser import EnsembleParser
from arcsweep.tokeniser.advice import Adviser, Heads


def encoder_of(parser: Parser) -> StoredEncoder | None:
    """Return a parser's pretrained encoder, if it has one. An ensemble's is that of its best member with one."""
    members = parser.members if isinstance(parser, EnsembleParser) else [parser]
    return next((member.encoder for member in members if isinstance(member, Encoding)), None)


def adviser_over(parser: Parser, heads: Heads, device: str) -> Adviser:
    """Return the adviser whose heads read a parser's encoder, on this device."""
    encoder = encoder_of(parser)
    if not encoder:
        raise InputError("the tokeniser's adviser needs an encoder, and the parser has none.")
    return Adviser(heads, encoder, device)
