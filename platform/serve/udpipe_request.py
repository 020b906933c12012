"""The parameters of UDPipe's route `/process`: how they are read, checked and described in `/docs`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import parse_qsl

from fastapi import Request

from arcsweep.annotation.sentence import DEPREL, DEPS, FEATS, HEAD, LEMMA, UPOS, XPOS
from arcsweep.errors import InputError, unknown_name
from arcsweep.pipeline.inputs import InputFormat
from platform.serve.settings import MAX_NAME_LENGTH, MAX_REQUEST_BYTES

# The CoNLL-U columns that each step fills in.
STEP_COLUMNS = {"tagger": (LEMMA, UPOS, XPOS, FEATS), "parser": (HEAD, DEPREL, DEPS)}

_FORMATS = ("conllu", "horizontal", "vertical")
_TOKENIZER_OPTIONS = ("normalized_spaces", "presegmented", "ranges")  # Ranges are written even if nobody asks.
_PARAMETERS = {
    "data": "The input.",
    "model": "An id from `/models` or its start, a domain, or a language such as `french`, `fr` or `fra`.",
    "tokenizer": "If present, `data` is raw text. Options: `presegmented`, `normalized_spaces`, `ranges`.",
    "input": "Without `tokenizer`: `conllu` (the default), `horizontal` or `vertical`.",
    "tagger": "If empty or `yes`, UPOS, XPOS, LEMMA and FEATS are replaced. Any that the model lacks become `_`.",
    "parser": "If empty or `yes`, HEAD and DEPREL are replaced.",
    "output": "`conllu` (the default), or the words alone as `horizontal` or `vertical`.",
}
_YES = "yes"  # A step's value for a client that drops empty parameters, as /docs does from a query.
# The forms in /docs start with these values.
_EXAMPLES = {
    "data": "Great tacos, thanks!",
    "tokenizer": "ranges",
    "input": "conllu",
    "tagger": _YES,
    "parser": _YES,
    "output": "conllu",
}
_PLAIN_FORM = "application/x-www-form-urlencoded"
_MULTIPART_FORM = "multipart/form-data"
_QUOTED_CHARACTERS = 100  # How much of a wrong value a message repeats.


@dataclass(frozen=True)
class ProcessRequest:
    """What a client asks of `/process`."""

    data: str
    model: str  # The client's name for a model, which is empty for the default one.
    is_raw_text: bool  # Whether the parameter `tokenizer` is present.
    tokenizer_options: list[str]
    input_format: InputFormat
    steps: list[str]  # Those of `tagger` and `parser` that are to run.
    output_format: str

    @classmethod
    async def read(cls, request: Request) -> Self:
        """Read and check the parameters in a request's query and form."""
        parameters = await _read_parameters(request)
        if "data" not in parameters:
            raise InputError("the parameter `data` is missing. Put the input there.")
        input_format = parameters.get("input") or "conllu"
        output_format = parameters.get("output") or "conllu"
        tokenizer_options = [option for option in parameters.get("tokenizer", "").split(";") if option]
        steps = [step for step in STEP_COLUMNS if step in parameters]

        for name in parameters:
            _check_choice("parameter", name, _PARAMETERS)
        _check_choice("input format", input_format, _FORMATS)
        _check_choice("output format", output_format, _FORMATS)
        for option in tokenizer_options:
            _check_choice("tokenizer option", option, _TOKENIZER_OPTIONS)
        for step in steps:
            if parameters[step] not in ("", _YES):
                raise InputError(f"the {step} takes no options here. Leave its value empty, or give `{_YES}`.")

        return cls(
            data=parameters["data"],
            model=parameters.get("model", "")[:MAX_NAME_LENGTH],
            is_raw_text="tokenizer" in parameters,
            tokenizer_options=tokenizer_options,
            input_format=InputFormat(input_format),
            steps=steps,
            output_format=output_format,
        )

    @property
    def kept_columns(self) -> list[int]:
        """The columns of the steps that are not to run."""
        return [column for step, columns in STEP_COLUMNS.items() if step not in self.steps for column in columns]


def form_schema() -> dict[str, Any]:
    """Describe the parameters for OpenAPI, as the body of a POST."""
    fields = {name: _field_schema(name) for name in _PARAMETERS}
    form = {"schema": {"type": "object", "properties": fields, "required": ["data"]}}
    return {"content": {_PLAIN_FORM: form, _MULTIPART_FORM: form}}


def query_schema() -> list[dict[str, Any]]:
    """Describe the parameters for OpenAPI, as the query of a GET."""
    return [
        {
            "name": name,
            "in": "query",
            "description": meaning,
            "schema": _field_schema(name),
            "required": name == "data",
            "allowEmptyValue": name == "tokenizer" or name in STEP_COLUMNS,
        }
        for name, meaning in _PARAMETERS.items()
    ]


def _field_schema(name: str) -> dict[str, str]:
    return {"type": "string", "description": _PARAMETERS[name], "example": _EXAMPLES.get(name, "")}


async def _read_parameters(request: Request) -> dict[str, str]:
    """Return the parameters in the query, and over them those in either kind of form."""
    content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        parameters = _url_decoded(request.scope["query_string"])
        if content_type == _MULTIPART_FORM:
            parameters |= await _multipart_fields(request)
        elif content_type in (_PLAIN_FORM, ""):
            # Starlette's own reader would take unescaped UTF-8 in a plain form for Latin-1.
            parameters |= _url_decoded(await request.body())
        elif await request.body():
            raise InputError("send the parameters as a query, a URL-encoded form or a multipart form.")
    except UnicodeError:
        raise InputError("the request is not UTF-8 text. Convert it first.") from None
    return parameters


def _url_decoded(encoded: bytes) -> dict[str, str]:
    return dict(parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict"))


async def _multipart_fields(request: Request) -> dict[str, str]:
    """Return the fields of a multipart form. An uploaded file is read as UTF-8 text."""
    fields = {}
    async with request.form(max_part_size=MAX_REQUEST_BYTES) as form:
        for name, value in form.items():
            if isinstance(value, str):
                fields[name] = value
            else:
                content = await value.read()
                fields[name] = content.decode("utf-8-sig")
    return fields


def _check_choice(kind: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise unknown_name(kind, value[:_QUOTED_CHARACTERS], choices)
