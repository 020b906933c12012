"""Writes a model to a folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from arcsweep.errors import InputError
from arcsweep.files.integrity import hash_files
from arcsweep.files.writing import replacing
from arcsweep.grammar import Grammar
from arcsweep.model.advising import encoder_of
from arcsweep.model.manifest import (
    ADVISER_FILE,
    ENHANCER_FILE,
    LEXICON_FILE,
    MANIFEST_FILE,
    PARSER_FOLDER,
    RULES_FILE,
    SEEN_FILE,
    TAGGER_FILE,
    TOKENISER_FILE,
    vectors_file_name,
)
from arcsweep.model.upgrade import FORMAT

if TYPE_CHECKING:
    from arcsweep.model import Model


def save_model(model: "Model", folder: Path) -> None:
    """Write each part of a model, and then a manifest with their hashes. The folder appears only once it is whole."""
    vectors_file = vectors_file_name(model.vectors)
    adviser = model.tokeniser.adviser
    if adviser and adviser.encoder is not encoder_of(model.parser):
        raise InputError(
            "the tokeniser is advised by the encoder of another parser, and a model holds only its own. "
            "Give the model `tokeniser.advised_by(None)`."
        )
    with replacing(folder) as partial:
        (partial / PARSER_FOLDER).mkdir(parents=True)
        model.parser.save(partial / PARSER_FOLDER)
        model.tokeniser.save(partial / TOKENISER_FILE)
        if adviser:
            adviser.heads.save(partial / ADVISER_FILE)
        if model.tagger:
            model.tagger.save(partial / TAGGER_FILE)
        if model.seen:
            (partial / SEEN_FILE).write_text(model.seen.model_dump_json(), encoding="utf-8")
        save_grammar(model.grammar, partial)
        model.vectors.save(partial / vectors_file)

        contents = {"format": FORMAT, "vectors": vectors_file, "parts": model.parts, "files": hash_files(partial)}
        manifest = model.manifest.model_copy(update=contents)
        (partial / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")


def save_grammar(grammar: Grammar, folder: Path) -> None:
    """Write how a grammar enhances trees, and whichever it has of its rules and its lexicon."""
    (folder / ENHANCER_FILE).write_text(grammar.enhancer.model_dump_json(), encoding="utf-8")
    if grammar.rules:
        (folder / RULES_FILE).write_text(grammar.rules.model_dump_json(), encoding="utf-8")
    if grammar.lexicon:
        grammar.lexicon.save(folder / LEXICON_FILE)
