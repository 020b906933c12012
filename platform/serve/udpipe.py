"""The routes of UDPipe's REST API, so that its clients work with this server."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from arcsweep.annotation.editing import without_empty_nodes
from arcsweep.annotation.provenance import with_synthetic_warning
from arcsweep.annotation.sentence import DEPS, MISC, Sentence
from arcsweep.columns import Tree
from arcsweep.errors import InputError
from arcsweep.model.tree_writer import TreeWriter
from arcsweep.pipeline.inputs import InputFormat, read_sentences
from arcsweep.tokeniser import Tokeniser
from arcsweep.tokeniser.sentences import MAX_SENTENCE_WORDS
from platform.serve.batching import RawText
from platform.serve.formats import conllu_reply
from platform.serve.languages import find_model, models_by_id
from platform.serve.served import Served
from platform.serve.service import Service, reply
from platform.serve.turns import paced
from platform.serve.udpipe_request import STEP_COLUMNS, ProcessRequest, form_schema, query_schema

# This matches `SpacesBefore` or `SpacesAfter` in a line's last column, where `TokenRange` always follows them.
_EXACT_SPACES = re.compile(r"Spaces(?:Before|After)=[^|\t]*\|(?=[^\t]*$)")


def udpipe_routes(service: Service) -> APIRouter:
    """Return a router with `/models` and `/process`."""
    router = APIRouter(tags=["UDPipe"])

    @router.post("/models", include_in_schema=False)
    @router.get("/models")
    async def models() -> dict[str, object]:
        """The models' ids, and the steps that each can run."""
        ids = list(models_by_id(service.catalogue))
        return {"models": {model_id: ["tokenizer", *STEP_COLUMNS] for model_id in ids}, "default_model": ids[0]}

    @router.post("/process", openapi_extra={"requestBody": form_schema()})
    @router.get("/process", openapi_extra={"parameters": query_schema()})
    async def process(request: Request) -> Response:
        """Tokenise, tag and parse. A step runs if its parameter is present."""
        asked = await ProcessRequest.read(request)
        model_id, served = find_model(service.catalogue, asked.model)
        result = await _run_steps(service, served, asked)
        licences = served.model.manifest.licences
        content: dict[str, Any] = {
            "model": model_id,
            **served.warning,
            "acknowledgements": [f"{source} ({licence})" for source, licence in licences.items()],
            "result": result.decode(),
        }
        return reply(served, to_json(content))

    return router


async def _run_steps(service: Service, served: Served, asked: ProcessRequest) -> bytes:
    """Run the steps that a request asks for, and write their result in the format that it asks for."""
    sentences = _sentences(asked, served.model.tokeniser)
    size = len(asked.data)
    if asked.output_format != "conllu":
        write = _as_horizontal if asked.output_format == "horizontal" else _as_vertical
        with_words = (sentence for sentence in sentences if sentence.words)
        return b"".join(await service.write(with_words, size, write))

    writer = _ConlluWriter(asked.kept_columns, "normalized_spaces" in asked.tokenizer_options, served.is_synthetic)
    if asked.steps:
        written = await service.parse(served, sentences, size, writer.write_annotated)
    else:
        written = await service.write(sentences, size, writer.write_unchanged)
    return conllu_reply(served, written)


def _sentences(asked: ProcessRequest, tokeniser: Tokeniser) -> Iterable[Sentence]:
    if asked.is_raw_text:  # This overrides the parameter `input`, which the official client always sends.
        return RawText(tokeniser, asked.data, presegmented="presegmented" in asked.tokenizer_options)
    return _read_tokenised(asked.data, asked.input_format, tokeniser)


def _read_tokenised(data: str, input_format: InputFormat, tokeniser: Tokeniser) -> Iterator[Sentence]:
    lines = io.StringIO(data, newline="")
    try:
        yield from read_sentences(paced(lines), input_format, "data", tokeniser, MAX_SENTENCE_WORDS)
    except InputError as error:
        # The reader's advice names a flag of `parse`, for which this API has a parameter.
        raise InputError(str(error).replace("--input text", "the parameter `tokenizer`")) from None


def _as_horizontal(sentence: Sentence) -> str:
    """Write a sentence's words on one line. A space inside a word becomes a no-break space."""
    return " ".join(form.replace(" ", "\xa0") for form in sentence.forms) + "\n"


def _as_vertical(sentence: Sentence) -> str:
    """Write each word of a sentence on a line of its own."""
    return "\n".join(sentence.forms) + "\n\n"


@dataclass(frozen=True)
class _ConlluWriter:
    """Writes the sentences of one request as CoNLL-U.

    Attributes:
        kept_columns: The columns that stay as they came, because their step was not asked for.
        normalises_spaces: Whether to leave out all that the tokeniser says about spaces, but for `SpaceAfter=No`.
        is_synthetic: Whether each sentence needs the warning that the model knows no real language.
    """

    kept_columns: list[int]
    normalises_spaces: bool
    is_synthetic: bool

    def write_annotated(self, sentence: Sentence, tree: Tree) -> bytes:
        if self.normalises_spaces:
            _remove_exact_spaces(sentence)
        if DEPS not in self.kept_columns:  # Empty nodes belong to the enhanced graph, and go with it.
            sentence = without_empty_nodes(sentence)
        writer = TreeWriter(untouched=self.kept_columns, synthetic=self.is_synthetic)
        return str(writer.annotate(sentence, tree)).encode()

    def write_unchanged(self, sentence: Sentence) -> str:
        if self.normalises_spaces:
            _remove_exact_spaces(sentence)
        if self.is_synthetic and sentence.words:
            sentence = with_synthetic_warning(sentence)
        return str(sentence)


def _remove_exact_spaces(sentence: Sentence) -> None:
    """Remove `SpacesBefore` and `SpacesAfter` from a sentence's words and multiword tokens, in place."""
    for word in sentence.words:
        word[MISC] = _EXACT_SPACES.sub("", word[MISC])
    for index, (position, line) in enumerate(sentence.non_word_lines):
        if not line.startswith("#"):
            sentence.non_word_lines[index] = (position, _EXACT_SPACES.sub("", line))
