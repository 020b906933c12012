"""The bodies of requests and replies, as the OpenAPI docs show them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, field_validator, model_validator

from arcsweep.annotation.trees import find_cycle
from arcsweep.columns import COLUMNS
from arcsweep.errors import InputError
from arcsweep.model.neighbours import Neighbour
from arcsweep.tokeniser.sentences import MAX_SENTENCE_WORDS
from platform.serve.settings import MAX_NAME_LENGTH

# These characters would break a line or a column of CoNLL-U.
_BREAKS_A_COLUMN = re.compile("[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")

# Lists stop at their first wrong item, because describing a million would hold up other requests for seconds.
_Sentences = Annotated[list[Annotated[list[str], Field(fail_fast=True)]], Field(fail_fast=True)]
_Name = Annotated[str, Field(pattern=r"^[^\s\x00-\x1f]+$", max_length=MAX_NAME_LENGTH)]
VectorSource = Literal["trained", "mapped", "unknown"]


class _Request(BaseModel):
    """The keys with which every request chooses its model."""

    model_config = ConfigDict(extra="forbid")

    domain: str | None = Field(
        None, max_length=MAX_NAME_LENGTH, description="Default: the first that `/v1/models` lists."
    )
    alias: str | None = Field(
        None, max_length=MAX_NAME_LENGTH, description="Default: the first that the server was started with."
    )

    @classmethod
    def read(cls, body: bytes) -> Self:
        """Check a request's body. It is JSON whatever its content type says, so `curl -d` needs no header."""
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors(include_url=False, include_input=False)[0]
            where = ".".join(map(str, problem["loc"]))[:100] or "the body"
            is_our_check = problem["type"] == "value_error"
            cause = problem["ctx"]["error"] if is_our_check else problem["msg"]
            raise InputError(f"{where}: {cause}. See /docs.") from None

    @classmethod
    def route_options(cls, path: str, **example: str) -> dict[str, Any]:
        """Return the arguments of `FastAPI.post` for a route that takes this body, with an example for `/docs`."""
        # The schema refers to its own types by JSON pointers from the root of the OpenAPI document. There `~1` is `/`.
        escaped_path = path.replace("/", "~1")
        schema_pointer = f"#/paths/{escaped_path}/post/requestBody/content/application~1json/schema"
        schema = cls.model_json_schema(ref_template=schema_pointer + "/$defs/{model}")
        content = {"application/json": {"schema": schema, "example": example}}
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
    if any(word.id > size or (word.head or 0) > size for word in kept):
        raise ValueError(f"an id or a head is past the last word, {size}")
    heads = {word.id: word.head for word in kept}
    if len(heads) < len(kept):
        raise ValueError("a word is named twice")
    if any(word.deprel and word.head is None for word in kept):
        raise ValueError("a `deprel` needs its `head`")
    roots = [word.id for word in kept if word.head == 0]
    if len(roots) > 1:
        raise ValueError(f"words {roots[0]} and {roots[1]} are both roots")
    # A word whose head is not given is hung from the root, where it can be in no cycle.
    cycle = find_cycle([heads.get(word_id) or 0 for word_id in range(1, size + 1)])
    if cycle:
        raise ValueError(f"the heads of words {' and '.join(map(str, cycle))} form a cycle")


class ParseRequest(_Request):
    text: str | None = Field(None, description="Raw text, which the model cuts into sentences and words.")
    texts: Annotated[list[str], Field(fail_fast=True)] | None = Field(
        None, description="In place of `text`: several. The reply then has `documents`, each with its `sentences`."
    )
    tokens: _Sentences | None = Field(None, description="In place of `text`: sentences, each a list of words.")
    lines: bool = Field(False, description="If true, each line of `text` is one sentence.")
    format: Literal["json", "conllu", "displacy"] = "json"
    mapper: bool = Field(True, description="If false, unseen words get the unknown vector.")
    keep: _Kept | None = Field(None, description="For each sentence of `tokens`, the arcs and tags to parse around.")
    unseen: bool = Field(False, description="If true, the reply says which words the training data never had.")
    enhanced: bool = Field(False, description="If true, each word has its `deps` in the enhanced graph.")

    @field_validator("tokens")
    @classmethod
    def _check_tokens(cls, sentences: list[list[str]] | None) -> list[list[str]] | None:
        for number, words in enumerate(sentences or [], 1):
            if not 1 <= len(words) <= MAX_SENTENCE_WORDS:
                raise ValueError(
                    f"sentence {number} has {len(words):,} words, and may have 1 to {MAX_SENTENCE_WORDS:,}"
                )
            has_blank_word = not all(map(str.strip, words))
            if has_blank_word or _BREAKS_A_COLUMN.search("".join(words)):
                raise ValueError(f"a word of sentence {number} is blank, or holds a tab or a line break")
        return sentences

    @model_validator(mode="after")
    def _check_input(self) -> Self:
        if sum(given is not None for given in (self.text, self.texts, self.tokens)) != 1:
            raise ValueError("give either `text` or `tokens`, or a list as `texts`")
        if self.lines and self.text is None:
            raise ValueError("`lines` needs `text`")
        if self.enhanced and self.format == "displacy":
            raise ValueError("displaCy draws only trees. Leave out `enhanced`, or ask for another `format`")
        if self.keep is None:
            return self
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
    """The keys that name a model."""

    model: str = Field(description="The version of the model that answered.")
    domain: str = Field(description="Outside the default corpus, it is `CORPUS.DOMAIN`.")


class _Result(_Reply):
    """The keys with which every reply of a model starts."""

    warning: str = Field("", description="Only from a synthetic model: that it is no parser of real text.")


# A word has a key for each column of a tree, so its schema is made from the columns' definitions.
_WORD_FIELDS: dict[str, Any] = {
    "id": (int, Field(description="From 1 in each sentence.")),
    **{column.key: (column.kind, Field(description=column.meaning)) for column in COLUMNS.values()},
    "vector": VectorSource,
    "deps": (str, Field("_", description=f"Only if asked for. {COLUMNS['deps'].meaning}")),
    "start": (int | None, Field(description="In code points from the start of `text`. Null for given tokens.")),
    "end": (int | None, Field(description="The offset just after the word.")),
    "unseen": (bool, Field(False, description="Only if asked for: whether the training data never had the word.")),
}
Word: Any = create_model("Word", **_WORD_FIELDS)


class ParsedSentence(BaseModel):
    text: str
    words: list[Word]


class ParsedText(BaseModel):
    sentences: list[ParsedSentence]


class ParseReply(_Result):
    sentences: list[ParsedSentence] = Field([], description="For `text` and `tokens`.")
    documents: list[ParsedText] = Field([], description="For `texts`, with one item for each.")


class NeighboursReply(_Result):
    word: str
    vector: VectorSource
    initial: list[Neighbour] = Field(description="The nearest training words by pretrained vectors.")
    mapped: list[Neighbour] = Field(description="The nearest training words by the vectors that the parser sees.")


class LabelsReply(_Result):
    root_labels: list[str]
    labels: list[str] = Field(description="The labels of arcs between words.")
    tags: dict[str, list[str]] = Field(description="Each UPOS, and the XPOS that training saw with it.")
    features: dict[str, list[str]] = Field(description="Those that training saw with each UPOS, such as `Case=Nom`.")


class ModelCard(_Reply):
    alias: str = Field(description="Empty for a domain's first model folder.")
    family: str
    corpus: str
    language: str = Field(description="Its code, if the model records one.")
    parts: dict[str, list[str]] = Field(description="The columns that each part of the model fills.")
    mapper: bool = Field(description="Whether unseen words get mapped vectors.")
    exact_unseen: bool = Field(description="If false, up to 3% of new words are not marked as `unseen`.")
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
