"""The bodies of requests and replies, as the OpenAPI docs show them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, field_validator, model_validator

from arcsweep.columns import COLUMNS
from arcsweep.errors import InputError
from arcsweep.neighbours import Neighbour
from arcsweep.tokeniser import MAX_SENTENCE_WORDS

_BREAKS_A_COLUMN = re.compile("[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")

# Describing each of a million wrong items would hold up other requests for seconds.
_Sentences = Annotated[list[Annotated[list[str], Field(fail_fast=True)]], Field(fail_fast=True)]
VectorSource = Literal["trained", "mapped", "unknown"]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    domain: str | None = Field(None, max_length=255, description="Default: the first that `/v1/models` lists.")

    @classmethod
    def read(cls, body: bytes) -> Self:
        """The body is JSON whatever its content type says, so `curl -d` needs no header."""
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors(include_url=False, include_input=False)[0]
            where = ".".join(map(str, problem["loc"]))[:100] or "the body"
            raise InputError(f"{where}: {problem['msg'].removeprefix('Value error, ')}. See /docs.") from None

    @classmethod
    def openapi(cls, example: dict[str, Any]) -> dict[str, Any]:
        content = {"application/json": {"schema": cls.model_json_schema(), "example": example}}
        return {"requestBody": {"required": True, "content": content}}


class ParseRequest(_Request):
    text: str | None = Field(None, description="Raw text, which the model cuts into sentences and words.")
    tokens: _Sentences | None = Field(None, description="In place of `text`: sentences, each a list of words.")
    format: Literal["json", "conllu", "displacy"] = "json"
    mapper: bool = Field(True, description="If false, unseen words get the unknown vector.")

    @field_validator("tokens")
    @classmethod
    def _check_tokens(cls, sentences: list[list[str]] | None) -> list[list[str]] | None:
        for number, words in enumerate(sentences or [], 1):
            if not 1 <= len(words) <= MAX_SENTENCE_WORDS:
                raise ValueError(
                    f"sentence {number} has {len(words):,} words, and may have 1 to {MAX_SENTENCE_WORDS:,}"
                )
            if not all(map(str.strip, words)) or _BREAKS_A_COLUMN.search("".join(words)):
                raise ValueError(f"a word of sentence {number} is blank, or holds a tab or a line break")
        return sentences

    @model_validator(mode="after")
    def _check_input(self) -> Self:
        if (self.text is None) == (self.tokens is None):
            raise ValueError("give either `text` or `tokens`")
        return self


class NeighboursRequest(_Request):
    word: str = Field(min_length=1, max_length=1_000)
    count: int = Field(10, ge=1, le=100)


class _Reply(BaseModel):
    model: str = Field(description="The version of the model that answered.")
    domain: str


_WORD_FIELDS: dict[str, Any] = {
    "id": (int, Field(description="From 1 in each sentence.")),
    **{column.key: (column.kind, Field(description=column.meaning)) for column in COLUMNS.values()},
    "vector": VectorSource,
    "start": (int | None, Field(description="In code points from the start of `text`. Null for given tokens.")),
    "end": (int | None, Field(description="Excluded.")),
}
Word: Any = create_model("Word", **_WORD_FIELDS)


class ParsedSentence(BaseModel):
    text: str
    words: list[Word]


class ParseReply(_Reply):
    sentences: list[ParsedSentence]


class NeighboursReply(_Reply):
    word: str
    vector: VectorSource
    initial: list[Neighbour] = Field(description="The nearest training words by pretrained vectors.")
    mapped: list[Neighbour] = Field(description="The nearest training words by the vectors that the parser sees.")


class ModelCard(_Reply):
    family: str
    corpus: str
    language: str = Field(description="Its code, if the model records one.")
    parts: dict[str, list[str]] = Field(description="The columns that each part of the model fills.")
    mapper: bool = Field(description="Whether unseen words get mapped vectors.")
    synthetic: bool = Field(description="If true, the model knows no real language.")
    scores: dict[str, dict[str, float]] = Field(
        description="Percentages. `conll18` is from raw text. Other UAS and LAS leave out punctuation."
    )
    licences: dict[str, str] = Field(description="The terms of what the model was trained on.")


class ModelsReply(BaseModel):
    models: list[ModelCard]
    problems: list[str] = Field(description="Why these are not the models that the registry names, if they are not.")


class Health(BaseModel):
    status: Literal["ok", "degraded"] = Field(description="`degraded` still parses. `/v1/models` gives the reason.")


class Refusal(BaseModel):
    detail: str
