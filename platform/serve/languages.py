"""Finds a model for a client that names a language. Models record no language, so it is told from their corpus."""

import locale
import re

from arcsweep.corpora.published import CORPORA
from arcsweep.errors import InputError
from platform.serve.catalogue import Catalogue, Served

_ENGLISH_CORPORA = {*CORPORA, "sample"}
_UD_NAME = re.compile(r"([a-z]{2,3})_\w+-ud\b")  # Such as `fr_sequoia-ud-train`.


def language_of(served: Served) -> str | None:
    """Its code, if the name of the model's corpus tells it."""
    corpus = served.model.manifest.corpus
    if corpus in _ENGLISH_CORPORA:
        return "en"
    return match[1] if (match := _UD_NAME.match(corpus)) else None


def find_model(catalogue: Catalogue, name: str) -> Served:
    """The domain of this name, or else the first model in this language, or else the first that might be."""
    try:
        return catalogue.find(name)
    except InputError:
        models = list(catalogue.served.values())
        languages = [language_of(served) for served in models]
        code = locale.locale_alias.get(name.lower(), "").partition("_")[0]  # It knows `fr` and `french`.
        for wanted in (name, code, None) if code else (name,):
            if wanted in languages:
                return models[languages.index(wanted)]
        if not code:
            raise
        choices = ", ".join(f"{served.domain} ({language_of(served)})" for served in models)
        raise InputError(f"no model here is for the language {name!r}. Choose from: {choices}.") from None
