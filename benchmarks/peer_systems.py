"""One parser in a process of its own, which imports nothing that the parser does not need.

    python -m benchmarks.peer_systems KIND MODEL

Each line in is JSON: sentences, and the least seconds to spend parsing them again and again. Each line out holds their
heads and labels, the words a second, and the peak memory so far.
"""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Sentences = list[list[str]]
# One function parses into the system's own objects, and is timed. The other reads heads and labels from one of those.
System = tuple[Callable[[Sentences], list[Any]], Callable[[Any], list[tuple[int, str]]]]


def _arcsweep(path: str) -> System:
    import arcsweep

    return arcsweep.load(path).parse, lambda tree: list(zip(tree.heads, tree.labels, strict=True))


def _spacy(path: str) -> System:
    sys.modules["torch"] = None  # type: ignore[assignment]  # spaCy would import it, only because it is installed.
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(path)

    def parse(sentences: Sentences) -> list[Any]:
        docs = (Doc(nlp.vocab, words, sent_starts=[True, *[False] * (len(words) - 1)]) for words in sentences)
        return list(nlp.pipe(docs, batch_size=256))

    return parse, lambda doc: [(0 if word.head == word else word.head.i + 1, word.dep_.lower()) for word in doc]


def _udpipe(path: str) -> System:
    from ufal.udpipe import Model, Sentence

    model = Model.load(path)

    def parse_one(words: list[str]) -> Any:
        sentence = Sentence()
        for word in words:
            sentence.addWord(word)
        model.tag(sentence, Model.DEFAULT)
        model.parse(sentence, Model.DEFAULT)
        return sentence

    return lambda sentences: list(map(parse_one, sentences)), lambda tree: [(w.head, w.deprel) for w in tree.words][1:]


def main(kind: str, path: str) -> None:
    parse, read = {"arcsweep": _arcsweep, "spacy": _spacy, "udpipe": _udpipe}[kind](path)
    for line in sys.stdin:
        (sentences, seconds), passes, started = json.loads(line), 0, time.perf_counter()
        while not passes or time.perf_counter() < started + seconds:
            trees, passes = parse(sentences), passes + 1
        rate = passes * sum(map(len, sentences)) / (time.perf_counter() - started)
        megabytes = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
        arcs = [arc for tree in trees for arc in read(tree)]
        print(json.dumps({"arcs": arcs, "rate": rate, "megabytes": megabytes}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
