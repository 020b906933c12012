"""Finds a model for a client that names a language."""

import locale

from arcsweep.corpora import language_in
from arcsweep.corpora.published import CORPORA
from arcsweep.errors import InputError
from platform.serve.catalogue import Catalogue, Served

_ENGLISH_CORPORA = {*CORPORA, "sample"}


def language_of(served: Served) -> str | None:
    """Its code, without a region. If the model records none, the name of its corpus may tell."""
    manifest = served.model.manifest
    guess = "en" if manifest.corpus in _ENGLISH_CORPORA else language_in(manifest.corpus)
    return manifest.language.partition("-")[0] or guess or None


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
