"""UDPipe's REST API."""

import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from arcsweep import conllu
from arcsweep.annotation.provenance import signed
from arcsweep.annotation.trees import Tree
from arcsweep.conllu import DEPREL, DEPS, FEATS, HEAD, LEMMA, MISC, UPOS, XPOS, Sentence
from arcsweep.errors import InputError, unknown_name
from arcsweep.pipeline.inputs import InputFormat, read_sentences
from arcsweep.tokeniser import MAX_SENTENCE_WORDS, Tokeniser
from platform.serve.batching import RawText
from platform.serve.formats import conllu_reply
from platform.serve.languages import find_model, offered
from platform.serve.served import Served
from platform.serve.service import Service, reply
from platform.serve.settings import MAX_REQUEST_BYTES
from platform.serve.turns import paced

# The columns that each step fills in.
STEPS = {"tagger": (LEMMA, UPOS, XPOS, FEATS), "parser": (HEAD, DEPREL, DEPS)}
INPUTS = ("conllu", "horizontal", "vertical")
# The outputs besides `conllu`. They hold the words alone.
WORD_OUTPUTS: dict[str, Callable[[Sentence], str]] = {
    "horizontal": lambda sentence: " ".join(form.replace(" ", "\xa0") for form in sentence.forms) + "\n",
    "vertical": lambda sentence: "\n".join(sentence.forms) + "\n\n",
}
TOKENIZER_OPTIONS = ("normalized_spaces", "presegmented", "ranges")  # We always write ranges.
_EXACT_SPACES = re.compile(r"Spaces(?:Before|After)=[^|\t]*\|(?=[^\t]*$)")  # In the last column, before TokenRange.
PARAMETERS = {
    "data": "The input.",
    "model": "An id from `/models` or its start, a domain, or a language such as `french`, `fr` or `fra`.",
    "tokenizer": "If present, `data` is raw text. Options: `presegmented`, `normalized_spaces`, `ranges`.",
    "input": "Without `tokenizer`: `conllu` (the default), `horizontal` or `vertical`.",
    "tagger": "If present, UPOS, XPOS, LEMMA and FEATS are replaced. Those that the model does not predict become `_`.",
    "parser": "If present, HEAD and DEPREL are replaced.",
    "output": "`conllu` (the default), or the words alone as `horizontal` or `vertical`.",
}
# What the form in /docs starts with. The other fields start empty, and the form sends them so.
_EXAMPLES = {"data": "Great tacos, thanks!", "input": "conllu", "output": "conllu"}


def udpipe_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["UDPipe"])
    fields = {
        name: {"type": "string", "description": meaning, "example": _EXAMPLES.get(name, "")}
        for name, meaning in PARAMETERS.items()
    }
    form = {"schema": {"type": "object", "properties": fields, "required": ["data"]}}
    body = {"content": {"application/x-www-form-urlencoded": form, "multipart/form-data": form}}
    query = [
        {"name": name, "in": "query", "description": meaning, "schema": fields[name]}
        | {"required": name == "data", "allowEmptyValue": name in ("tokenizer", *STEPS)}
        for name, meaning in PARAMETERS.items()
    ]

    @router.post("/models", include_in_schema=False)
    @router.get("/models")
    async def models() -> dict[str, object]:
        """The models' ids, and the steps that each can run."""
        ids = list(offered(service.catalogue))
        return {"models": {model_id: ["tokenizer", *STEPS] for model_id in ids}, "default_model": ids[0]}

    @router.post("/process", openapi_extra={"requestBody": body})
    @router.get("/process", openapi_extra={"parameters": query})
    async def process(request: Request) -> Response:
        """Tokenise, tag and parse. A step runs if its parameter is present."""
        given = await _parameters(request)
        _check(given)
        model_id, served = find_model(service.catalogue, given.get("model", "")[:255])
        result = await _result(service, served, given)
        terms = [f"{source} ({licence})" for source, licence in served.model.manifest.licences.items()]
        content = {"model": model_id, **served.warning, "acknowledgements": terms, "result": result.decode()}
        return reply(served, to_json(content))

    return router


async def _result(service: Service, served: Served, given: dict[str, str]) -> bytes:
    """Run the steps that the parameters ask for, and write their result in the format that they ask for."""
    sentences, size = _sentences(given, served.model.tokeniser), len(given["data"])
    if write_words := WORD_OUTPUTS.get(given.get("output", "")):
        with_words = (sentence for sentence in sentences if sentence.words)
        return b"".join(await service.write(with_words, size, write_words))
    normalises_spaces = "normalized_spaces" in _tokenizer_options(given)
    kept = [column for step, columns in STEPS.items() if step not in given for column in columns]

    def spaced(sentence: Sentence) -> Sentence:
        return _without_exact_spaces(sentence) if normalises_spaces else sentence

    def write_annotated(sentence: Sentence, tree: Tree) -> bytes:
        return str(_annotated(spaced(sentence), tree, kept, served.is_synthetic)).encode()

    def write_unchanged(sentence: Sentence) -> str:
        sentence = spaced(sentence)
        if served.is_synthetic and sentence.words:  # As nothing has changed, this adds only the warning.
            sentence = signed(sentence, sentence, keeps_any=True, synthetic=True)
        return str(sentence)

    if STEPS.keys() & given:
        return conllu_reply(served, await service.parse(served, sentences, size, write_annotated))
    return conllu_reply(served, await service.write(sentences, size, write_unchanged))


async def _parameters(request: Request) -> dict[str, str]:
    """From the query and either kind of form. Starlette would read unescaped UTF-8 in a plain form as Latin-1."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        given = _fields(request.scope["query_string"])
        if kind == "multipart/form-data":
            async with request.form(max_part_size=MAX_REQUEST_BYTES) as form:
                for name, value in form.items():
                    given[name] = value if isinstance(value, str) else (await value.read()).decode("utf-8-sig")
        elif kind in ("application/x-www-form-urlencoded", ""):
            given |= _fields(await request.body())
        elif await request.body():
            raise InputError("send the parameters as a query, a URL-encoded form or a multipart form.")
    except UnicodeError:
        raise InputError("the request is not UTF-8 text. Convert it first.") from None
    return given


def _fields(encoded: bytes) -> dict[str, str]:
    return dict(parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict"))


def _check(given: dict[str, str]) -> None:
    if "data" not in given:
        raise InputError("the parameter `data` is missing. Put the input there.")
    choices: list[tuple[str, str, Collection[str]]] = [
        *(("parameter", name, PARAMETERS) for name in given),
        ("input format", given.get("input") or "conllu", INPUTS),
        ("output format", given.get("output") or "conllu", ("conllu", *WORD_OUTPUTS)),
        *(("tokenizer option", option, TOKENIZER_OPTIONS) for option in _tokenizer_options(given)),
    ]
    for kind, value, known in choices:
        if value not in known:
            raise unknown_name(kind, value[:100], known)
    for step in STEPS:
        if given.get(step):
            raise InputError(f"the {step} takes no options here. Leave its value empty.")


def _tokenizer_options(given: dict[str, str]) -> list[str]:
    return list(filter(None, given.get("tokenizer", "").split(";")))


def _sentences(given: dict[str, str], tokeniser: Tokeniser) -> Iterable[Sentence]:
    """`tokenizer` overrides `input`, which the official client always sends."""
    if "tokenizer" in given:
        return RawText(tokeniser, given["data"], "presegmented" in _tokenizer_options(given))
    return _read(given["data"], InputFormat(given.get("input") or "conllu"), tokeniser)


def _read(data: str, input_format: InputFormat, tokeniser: Tokeniser) -> Iterator[Sentence]:
    lines = io.StringIO(data, newline="")
    try:
        yield from read_sentences(paced(lines), input_format, "data", tokeniser, MAX_SENTENCE_WORDS)
    except InputError as error:
        raise InputError(str(error).replace("--input text", "the parameter `tokenizer`")) from None


def _without_exact_spaces(sentence: Sentence) -> Sentence:
    """Of what a tokeniser says about spaces, only `SpaceAfter=No` stays."""
    for word in sentence.words:
        word[MISC] = _EXACT_SPACES.sub("", word[MISC])
    sentence.others = [(at, line if line[0] == "#" else _EXACT_SPACES.sub("", line)) for at, line in sentence.others]
    return sentence


def _annotated(sentence: Sentence, tree: Tree, kept: list[int], synthetic: bool) -> Sentence:
    """The `kept` columns, of a step that was not asked for, stay as they came. Empty nodes go when DEPS does."""
    given = sentence if DEPS in kept else conllu.without_empty_nodes(sentence)
    return conllu.annotate(given, tree, untouched=kept, synthetic=synthetic)
