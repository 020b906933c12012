"""The ids under which UDPipe's clients see the models, and the names by which they find them."""

import locale
from contextlib import suppress
from functools import cache

from iso639 import Lang, is_language, iter_langs

from arcsweep.corpora import language_in
from arcsweep.corpora.published import CORPORA
from arcsweep.errors import InputError, unknown_name
from platform.serve.catalogue import Catalogue
from platform.serve.served import Served

_ENGLISH_CORPORA = {*CORPORA, "sample"}
_CODES = ("pt1", "pt2b", "pt2t", "pt3")  # The parts of ISO 639 that give `fr`, `fre`, `fra` and again `fra`.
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
    """Its code, without a region. If the model records none, the name of its corpus may tell. Else it is empty."""
    guess = "en" if served.corpus in _ENGLISH_CORPORA else language_in(served.corpus)
    return served.model.manifest.language.partition("-")[0] or guess


def offered(catalogue: Catalogue) -> dict[str, Served]:
    """The models by their ids, with the default first. Each corpus and domain offers only its first alias's model.

    An id is a domain if that says enough. Among several corpora it is longer, such as `french-sequoia-general`.
    """
    models: dict[str, Served] = {}
    for _, served in catalogue.listed():
        models.setdefault(_long_id(served), served)
    if len({(served.corpus, language_of(served)) for served in models.values()}) == 1:
        return {served.domain: served for served in models.values()}
    return models


def find_model(catalogue: Catalogue, name: str) -> tuple[str, Served]:
    """Return the id and the model that a client means by an id, a domain, a language or the start of an id.

    Where several fit, the first is meant. Beside a real model, a synthetic one answers only to its id or its domain.
    """
    models = offered(catalogue)
    found = _by_whole_name(catalogue, models, name) or _by_description(models, name)
    if found:
        return found, models[found]
    if _language_in(name) in _common_languages():
        choices = ", ".join(f"{key} ({language_of(served) or 'unknown'})" for key, served in models.items())
        raise InputError(f"no model here is for the language {name!r}. Choose from: {choices}.")
    raise unknown_name("model", name, models)


def _by_whole_name(catalogue: Catalogue, models: dict[str, Served], name: str) -> str | None:
    if name in models:
        return name
    long_id = name.lower()
    with suppress(InputError):
        long_id = _long_id(catalogue.find(name))
    return next((key for key, served in models.items() if _long_id(served) == long_id), None)


def _by_description(models: dict[str, Served], name: str) -> str | None:
    """A model in this language, or one whose id starts so, or else a default model that might be in this language."""
    candidates = {key: served for key, served in models.items() if not served.is_synthetic} or models
    language, prefix = _language_in(name), f"{name.lower()}-"
    for key, served in candidates.items():
        if name.lower() == served.model.manifest.language.lower():
            return key
    for key, served in candidates.items():
        if any(language in _spellings(code) for code in _codes_of(served)):
            return key
    for key, served in candidates.items():
        ids = key, _long_id(served), f"{served.corpus}-{served.own_domain}"
        if any(f"{whole.lower()}-".startswith(prefix) for whole in ids):
            return key
    for key, served in candidates.items():
        if not language_of(served) and served.domain == served.own_domain and language in _common_languages():
            return key
    return None


def _codes_of(served: Served) -> list[str]:
    """Its language's code. A Norwegian model has two: `no`, and that of its written standard, Bokmål or Nynorsk."""
    code = language_of(served)
    if code in _spellings("no"):
        return [code, "nn" if "nynorsk" in served.corpus.lower() else "nb"]
    if code in _spellings("nb") | _spellings("nn"):
        return [code, "no"]
    return [code]


def _long_id(served: Served) -> str:
    """Its language's name, its corpus and its domain. The names of UD's treebanks already start with the language."""
    language, corpus = _language_name(language_of(served)), served.corpus.lower()
    parts = [corpus, served.own_domain.lower()]
    if corpus.partition("-")[0] != language:
        parts.insert(0, language)
    return "-".join(filter(None, parts))


def _language_in(name: str) -> str:
    """A name in lower case, or its code if it is a locale such as `en_US`, or an everyday name such as `greek`."""
    name = name.lower().replace(" ", "_")
    if name in _common_languages():
        return name
    return locale.locale_alias.get(name, "").partition("_")[0] or name


@cache
def _language_name(code: str) -> str:
    """Its English name as UD spells it in lower case, such as `ancient_greek`. An unassigned code is its own name."""
    if not is_language(code, _CODES):
        return code
    return _UD_NAMES.get(Lang(code).pt3) or _iso_name(code)


def _iso_name(code: str) -> str:
    return Lang(code).name.partition(" (")[0].lower().replace(" ", "_")


@cache
def _spellings(code: str) -> frozenset[str]:
    """All the codes and names of the language that has this code."""
    if not is_language(code, _CODES):
        return frozenset([code] if code else [])
    codes = [getattr(Lang(code), part) for part in _CODES]
    return frozenset(filter(None, [*codes, _iso_name(code), _language_name(code)]))


@cache
def _common_languages() -> frozenset[str]:
    """The spellings of the 400 languages in ISO 639-2. Among all 8,000, most misspelt domains would be a language."""
    codes = [language.pt3 for language in iter_langs() if language.pt2b and language.pt3]
    return frozenset(spelling for code in codes for spelling in _spellings(code))
