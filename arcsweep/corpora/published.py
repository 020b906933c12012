"""The corpora and vectors that are known by name."""

from arcsweep.annotation.sentence import Sentence
from arcsweep.conllu import read_gold
from arcsweep.corpora import SOURCE, Corpus
from arcsweep.corpora.downloads import Published, Store
from arcsweep.errors import InputError

WEB_DOMAINS = ("answers", "email", "newsgroups", "reviews", "weblogs")  # The genres of the English Web Treebank.


def _treebank(repository: str, revision: str, code: str, **checksums: str) -> dict[str, Published]:
    """Describe the files of a UD treebank by split. `code` opens their names, and each split has a checksum."""
    root = f"https://raw.githubusercontent.com/UniversalDependencies/{repository}/{revision}"
    files = {}
    for split, checksum in checksums.items():
        name = f"{code}-ud-{split}.conllu"
        files[split] = Published(f"{root}/{name}", checksum, (f"ud/{repository}/{name}", f"{repository}/{name}"))
    return files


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

# The treebank that each corpus trains on, and that treebank's licence. The domains of every corpus come from EWT.
CORPORA = {
    "gum-ewt": (GUM, {"UD English GUM": "CC BY-NC-SA 4.0"}),
    "ewt": (EWT, {"UD English EWT": "CC BY-SA 4.0"}),
}
# For a corpus, another one whose training sentences can serve as raw text from its domains.
UNLABELLED = {"gum-ewt": "ewt"}


def files_of(name: str) -> list[Published]:
    """Return the files that one of `CORPORA` needs, each once."""
    source, _ = CORPORA[name]
    return list(dict.fromkeys([*source.values(), EWT["dev"], EWT["test"]]))


def read_published(name: str, store: Store) -> Corpus:
    """Read one of `CORPORA`, and download the files that this machine lacks."""
    source, licences = CORPORA[name]
    sentences = {file: read_gold(store.fetch(file)) for file in files_of(name)}

    def with_every_domain(split: str) -> dict[str, list[Sentence]]:
        return _by_domain(sentences[EWT[split]], EWT[split].name) | {SOURCE: sentences[source[split]]}

    return Corpus(
        name=name,
        train=sentences[source["train"]],
        dev=with_every_domain("dev"),
        test=with_every_domain("test"),
        licences=licences,
        vectors="glove",
        one_test_file=True,
        language="en",
    )


def _by_domain(sentences: list[Sentence], file_name: str) -> dict[str, list[Sentence]]:
    """Sort the sentences of an EWT file by the genre that opens their `sent_id`."""
    domains = {}
    for domain in WEB_DOMAINS:
        prefix = domain.removesuffix("s")
        domains[domain] = [sentence for sentence in sentences if (sentence.comment("sent_id") or "").startswith(prefix)]
        if not domains[domain]:
            raise InputError(
                f"{file_name} has no sentence whose sent_id starts with {prefix!r}. Use the published file."
            )
    return domains
