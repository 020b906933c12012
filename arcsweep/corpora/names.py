"""The names of corpora, domains and languages: how they are checked, matched and made from other text."""

import re
from collections.abc import Iterable

from arcsweep.errors import InputError, unknown_name


def match_domain(typed: str, domains: Iterable[str]) -> str:
    """Return the domain that a user means, whatever its capitals and final s."""
    known = list(domains)
    name = typed.strip()
    if name in known:
        return name
    matches = [domain for domain in known if _stem(domain) == _stem(name)]
    if len(matches) != 1:
        raise unknown_name("domain", name, known)
    return matches[0]


def _stem(domain: str) -> str:
    return domain.lower().removesuffix("s")


def check_name(kind: str, name: str) -> str:
    """Return a name if it is fit for file names, URLs and MLflow's keys. `kind` says in the error what it names."""
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise InputError(f"the {kind} name {name!r} must be 1 to 64 letters, digits, _ or -. Try {slug(name)!r}.")
    return name


def check_language(code: str) -> str:
    """Return a language code if it has the form of one."""
    if not re.fullmatch(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8})*", code):
        raise InputError(f"the language {code[:40]!r} is not a code. Give one such as fr, grc or pt-BR.")
    return code


def language_in(name: str) -> str:
    """Return the language code that opens a name like those of UD's files, such as `fr_sequoia-ud-train`, or ""."""
    match = re.match(r"([a-z]{2,3})_\w+-ud\b", name)
    return match[1] if match else ""


def slug(text: str) -> str:
    """Turn any text into a name that `check_name` accepts."""
    return re.sub(r"\W+", "-", text).strip("-")[:64] or "unnamed"
