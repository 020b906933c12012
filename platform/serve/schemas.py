"""The bodies of requests and replies, as the OpenAPI docs show them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, field_validator, model_validator

from arcsweep.annotation.trees import find_cycle
from arcsweep.columns import COLUMNS
from arcsweep.errors import InputError
from arcsweep.model.neighbours import Neighbour
from arcsweep.tokeniser import MAX_SENTENCE_WORDS

_BREAKS_A_COLUMN = re.compile("[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")

# Describing each of a million wrong items would hold up other requests for seconds.
_Sentences = Annotated[list[Annotated[list[str], Field(fail_fast=True)]], Field(fail_fast=True)]
_Name = Annotated[str, Field(pattern=r"^[^\s\x00-\x1f]+$", max_length=255)]
VectorSource = Literal["trained", "mapped", "unknown"]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    domain: str | None = Field(None, max_length=255, description="Default: the first that `/v1/models` lists.")
    alias: str | None = Field(None, max_length=255, description="Default: the first that the server was started with.")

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
    def route(cls, path: str, **example: str) -> dict[str, Any]:
        """The options of a route that takes this body. Its schema finds its own types from the document's root."""
        own = "#/paths/" + path.replace("/", "~1") + "/post/requestBody/content/application~1json/schema/$defs/{model}"
        content = {"application/json": {"schema": cls.model_json_schema(ref_template=own), "example": example}}
        return {"path": path, "openapi_extra": {"requestBody": {"required": True, "content": content}}}


class KeptWord(BaseModel):
    """What is settled about one word. The model fills in the rest."""

    model_config = ConfigDict(extra="forbid")

    id: int = Field(ge=1, description="From 1 in each sentence.")
    head: int | None = Field(None, ge=0)
    deprel: _Name | None = Field(None, description="It needs `head`.")
    upos: _Name | None = None


_Kept = Annotated[list[Annotated[list[KeptWord], Field(fail_fast=True)]], Field(fail_fast=True)]


def _check_kept(kept: list[KeptWord], size: int) -> None:
    """Refuse what no tree of `size` words could keep."""
    if max((max(word.id, word.head or 0) for word in kept), default=0) > size:
        raise ValueError(f"an id or a head is past the last word, {size}")
    heads = {word.id: word.head for word in kept}
    if len(heads) < len(kept):
        raise ValueError("a word is named twice")
    if any(word.deprel and word.head is None for word in kept):
        raise ValueError("a `deprel` needs its `head`")
    if len(roots := [word for word, head in heads.items() if head == 0]) > 1:
        raise ValueError(f"words {roots[0]} and {roots[1]} are both roots")
    if cycle := find_cycle([heads.get(word) or 0 for word in range(1, size + 1)]):
        raise ValueError(f"the heads of words {' and '.join(map(str, cycle))} form a cycle")


class ParseRequest(_Request):
    text: str | None = Field(None, description="Raw text, which the model cuts into sentences and words.")
    tokens: _Sentences | None = Field(None, description="In place of `text`: sentences, each a list of words.")
    format: Literal["json", "conllu", "displacy"] = "json"
    mapper: bool = Field(True, description="If false, unseen words get the unknown vector.")
    keep: _Kept | None = Field(None, description="For each sentence of `tokens`, the arcs and tags to parse around.")
    unseen: bool = Field(False, description="If true, the reply says which words the training data never had.")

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
        if self.keep is not None:
            if self.tokens is None or len(self.keep) != len(self.tokens):
                raise ValueError("`keep` needs `tokens`, and a list for each of its sentences")
            for number, (kept, words) in enumerate(zip(self.keep, self.tokens, strict=True), 1):
                try:
                    _check_kept(kept, len(words))
                except ValueError as error:
                    raise ValueError(f"in `keep` for sentence {number}, {error}") from None
        return self


class NeighboursRequest(_Request):
    word: str = Field(min_length=1, max_length=1_000)
    count: int = Field(10, ge=1, le=100)
    mapper: bool = Field(True, description="If false, unseen words get the unknown vector.")


class _Reply(BaseModel):
    model: str = Field(description="The version of the model that answered.")
    domain: str = Field(description="Outside the default corpus, it is `CORPUS.DOMAIN`.")


class _Result(_Reply):
    warning: str = Field("", description="Only from a synthetic model: that it is no parser of real text.")


_WORD_FIELDS: dict[str, Any] = {
    "id": (int, Field(description="From 1 in each sentence.")),
    **{column.key: (column.kind, Field(description=column.meaning)) for column in COLUMNS.values()},
    "vector": VectorSource,
    "start": (int | None, Field(description="In code points from the start of `text`. Null for given tokens.")),
    "end": (int | None, Field(description="Excluded.")),
    "unseen": (bool, Field(False, description="Only if asked for: whether the training data never had the word.")),
}
Word: Any = create_model("Word", **_WORD_FIELDS)


class ParsedSentence(BaseModel):
    text: str
    words: list[Word]


class ParseReply(_Result):
    sentences: list[ParsedSentence]


class NeighboursReply(_Result):
    word: str
    vector: VectorSource
    initial: list[Neighbour] = Field(description="The nearest training words by pretrained vectors.")
    mapped: list[Neighbour] = Field(description="The nearest training words by the vectors that the parser sees.")


class LabelsReply(_Result):
    root_labels: list[str]
    labels: list[str] = Field(description="Of arcs between words.")
    tags: dict[str, list[str]] = Field(description="Each UPOS, and the XPOS that training saw with it.")
    features: dict[str, list[str]] = Field(description="Those that training saw with each UPOS, such as `Case=Nom`.")


class ModelCard(_Reply):
    alias: str = Field(description="Empty for a domain's first model folder.")
    family: str
    corpus: str
    language: str = Field(description="Its code, if the model records one.")
    parts: dict[str, list[str]] = Field(description="The columns that each part of the model fills.")
    mapper: bool = Field(description="Whether unseen words get mapped vectors.")
    keeps_arcs: bool = Field(description="Whether `keep` may give it heads.")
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
    held_back: list[str] = Field([], description="If any: each model that waits for `models promote`, and why.")


class Refusal(BaseModel):
    detail: str
