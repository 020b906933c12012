"""The ids under which UDPipe's clients see the models, and the names by which they find them."""

import locale
from functools import cache

from iso639 import Lang, is_language, iter_langs

from arcsweep.corpora.names import language_in
from arcsweep.corpora.published import CORPORA
from arcsweep.errors import InputError, unknown_name
from platform.serve.catalogue import ModelCatalogue
from platform.serve.served import Served

_ENGLISH_CORPORA = {*CORPORA, "sample"}
_ISO_PARTS = ("pt1", "pt2b", "pt2t", "pt3")  # These parts of ISO 639 give `fr`, `fre`, `fra` and again `fra`.
# The languages that UD's treebanks name otherwise than ISO 639 does, by their three-letter codes.
_UD_NAMES = {
    "chu": "old_church_slavonic",
    "ell": "greek",
    "kmr": "kurmanji",
    "lzh": "classical_chinese",
    "nno": "norwegian",
    "nob": "norwegian",
    "pcm": "naija",
    "sme": "north_sami",
    "uig": "uyghur",
    "yue": "cantonese",
}


def language_of(served: Served) -> str:
    """Return the code of a model's language, without a region.

    If the model records no language, the name of its corpus may tell. Otherwise the code is empty.
    """
    guess = "en" if served.corpus in _ENGLISH_CORPORA else language_in(served.corpus)
    return served.model.manifest.language.partition("-")[0] or guess


def models_by_id(catalogue: ModelCatalogue) -> dict[str, Served]:
    """Return the models by their ids, the default first. Each corpus and domain has only its first alias's model.

    An id is a domain if that says enough. Among several corpora it is longer, such as `french-sequoia-general`.
    """
    models: dict[str, Served] = {}
    for _, served in catalogue.listed():
        models.setdefault(_long_id(served), served)
    corpora = {(served.corpus, language_of(served)) for served in models.values()}
    if len(corpora) == 1:
        return {served.domain: served for served in models.values()}
    return models


def find_model(catalogue: ModelCatalogue, name: str) -> tuple[str, Served]:
    """Return the id and the model that a client means by an id, a domain, a language or the start of an id.

    Where several fit, the first is meant. Beside a real model, a synthetic one answers only to its id or its domain.
    """
    models = models_by_id(catalogue)
    found = _by_whole_name(catalogue, models, name) or _by_description(models, name)
    if found:
        return found, models[found]
    if _normalised_language(name) in _common_languages():
        choices = ", ".join(f"{model_id} ({language_of(served) or 'unknown'})" for model_id, served in models.items())
        raise InputError(f"no model here is for the language {name!r}. Choose from: {choices}.")
    raise unknown_name("model", name, models)


def _by_whole_name(catalogue: ModelCatalogue, models: dict[str, Served], name: str) -> str | None:
    """Return the id of the model that has this id, long id or domain, if there is one."""
    if name in models:
        return name
    try:
        long_id = _long_id(catalogue.find(name))
    except InputError:
        long_id = name.lower()
    for model_id, served in models.items():
        if _long_id(served) == long_id:
            return model_id
    return None


def _by_description(models: dict[str, Served], name: str) -> str | None:
    """Return the id of the first model that a language or the start of an id describes, if there is one."""
    real_models = {model_id: served for model_id, served in models.items() if not served.is_synthetic}
    candidates = real_models or models
    language = _normalised_language(name)

    for model_id, served in candidates.items():  # The name may be a language with its region, such as `pt-BR`.
        if name.lower() == served.model.manifest.language.lower():
            return model_id
    for model_id, served in candidates.items():
        if any(language in _spellings(code) for code in _language_codes(served)):
            return model_id
    for model_id, served in candidates.items():
        ids = (model_id, _long_id(served), f"{served.corpus}-{served.own_domain}")
        if any(_starts_with_parts(whole_id, name) for whole_id in ids):
            return model_id
    if language in _common_languages():
        # A model of the default corpus whose language is unknown might be in this one.
        for model_id, served in candidates.items():
            if not language_of(served) and served.domain == served.own_domain:
                return model_id
    return None


def _starts_with_parts(model_id: str, start: str) -> bool:
    """Return whether `start` is an id, or the id's beginning up to a hyphen. Case does not matter."""
    return f"{model_id.lower()}-".startswith(f"{start.lower()}-")


def _language_codes(served: Served) -> list[str]:
    """Return a model's language codes. Only Norwegian has two: `no`, and that of its standard, Bokmål or Nynorsk."""
    code = language_of(served)
    if code in _spellings("no"):
        return [code, "nn" if "nynorsk" in served.corpus.lower() else "nb"]
    if code in _spellings("nb") | _spellings("nn"):
        return [code, "no"]
    return [code]


def _long_id(served: Served) -> str:
    """Return a model's id as `LANGUAGE-CORPUS-DOMAIN`."""
    language = _language_name(language_of(served))
    corpus = served.corpus.lower()
    parts = [corpus, served.own_domain.lower()]
    if corpus.partition("-")[0] != language:  # The names of UD's treebanks already start with the language.
        parts.insert(0, language)
    return "-".join(part for part in parts if part)


def _normalised_language(name: str) -> str:
    """Return a name in lower case. A locale such as `en_US`, or an everyday name that ISO lacks, becomes its code."""
    name = name.lower().replace(" ", "_")
    if name in _common_languages():
        return name
    return locale.locale_alias.get(name, "").partition("_")[0] or name


@cache
def _language_name(code: str) -> str:
    """Return a language's name as UD spells it, such as `ancient_greek`. An unassigned code is its own name."""
    if not is_language(code, _ISO_PARTS):
        return code
    return _UD_NAMES.get(Lang(code).pt3) or _iso_name(code)


def _iso_name(code: str) -> str:
    """Return a language's name in ISO 639, in lower case and without any note in brackets."""
    return Lang(code).name.partition(" (")[0].lower().replace(" ", "_")


@cache
def _spellings(code: str) -> frozenset[str]:
    """Return all the codes and names of the language that has this code."""
    if not is_language(code, _ISO_PARTS):
        return frozenset([code] if code else [])
    codes = [getattr(Lang(code), part) for part in _ISO_PARTS]
    names = [_iso_name(code), _language_name(code)]
    return frozenset(spelling for spelling in [*codes, *names] if spelling)


@cache
def _common_languages() -> frozenset[str]:
    """Return the spellings of the 400 languages in ISO 639-2. Among all 8,000, most misspelt domains would be one."""
    codes = [language.pt3 for language in iter_langs() if language.pt2b and language.pt3]
    return frozenset(spelling for code in codes for spelling in _spellings(code))
