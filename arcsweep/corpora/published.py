"""The corpora and vectors that are known by name."""

from arcsweep.conllu import Sentence, read_gold
from arcsweep.corpora import SOURCE, WEB_DOMAINS, Corpus
from arcsweep.corpora.downloads import Published, Store
from arcsweep.errors import InputError


def _treebank(folder: str, revision: str, code: str, **checksums: str) -> dict[str, Published]:
    root = f"https://raw.githubusercontent.com/UniversalDependencies/{folder}/{revision}"
    names = {split: f"{code}-ud-{split}.conllu" for split in checksums}
    return {
        split: Published(f"{root}/{name}", checksums[split], (f"ud/{folder}/{name}", f"{folder}/{name}"))
        for split, name in names.items()
    }


EWT = _treebank(
    "UD_English-EWT",
    "r2.16",
    "en_ewt",
    train="sha256:3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
    dev="sha256:531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    test="sha256:e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
)
GUM = _treebank(
    "UD_English-GUM",
    "afb41ee9bca57991125814fa04d96a0e61470c8b",
    "en_gum",
    train="git:e159dc6ad8c6cc4d0639fa5062ddf00cb4f14349",
    dev="sha256:581997015a2d878ad49619032d265a9753e1b6b03d75ca18b04a00bb9ee8991d",
    test="sha256:fe95c0e744f81cdf2a307ce522604ecc05cd359c7c6d1abaa3a46c85d024f34c",
)
GLOVE = Published(
    "https://github.com/RaRe-Technologies/gensim-data/releases/download/glove-wiki-gigaword-100/glove-wiki-gigaword-100.gz",
    "md5:40ec481866001177b8cd4cb0df92924f",
    ("embeddings/glove-wiki-gigaword-100.gz", "embeddings/glove.6B.100d.txt", "embeddings/glove.6B.100d.*"),
)

# Each corpus's source treebank, and its licence.
CORPORA = {
    "gum-ewt": (GUM, {"UD English GUM": "CC BY-NC-SA 4.0"}),
    "ewt": (EWT, {"UD English EWT": "CC BY-SA 4.0"}),
}
UNLABELLED = {"gum-ewt": "ewt"}  # Whose training words are raw text from a corpus's domains.


def files_of(name: str) -> list[Published]:
    return list(dict.fromkeys([*CORPORA[name][0].values(), EWT["dev"], EWT["test"]]))


def read_published(name: str, store: Store) -> Corpus:
    source, licences = CORPORA[name]
    sentences = {file: read_gold(store.fetch(file)) for file in files_of(name)}
    dev, test = (
        _by_domain(sentences[EWT[split]], EWT[split].name) | {SOURCE: sentences[source[split]]}
        for split in ("dev", "test")
    )
    return Corpus(name, sentences[source["train"]], dev, test, licences, "glove", one_test_file=True, language="en")


def _by_domain(sentences: list[Sentence], file: str) -> dict[str, list[Sentence]]:
    domains = {}
    for domain in WEB_DOMAINS:
        prefix = domain.removesuffix("s")
        domains[domain] = [sentence for sentence in sentences if (sentence.comment("sent_id") or "").startswith(prefix)]
        if not domains[domain]:
            raise InputError(f"{file} has no sentence whose sent_id starts with {prefix!r}. Use the published file.")
    return domains
