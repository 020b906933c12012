"""spaCy and UDPipe as parsers of raw text, which give sentences that can be scored as Arcsweep's are."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import regex

from arcsweep.annotation.sentence import DEPREL, HEAD, LEMMA, UPOS, XPOS, Sentence, blank_word

_PARAGRAPH = re.compile(r"(?:.|\n(?!\n))+")
_VISIBLE = regex.compile(r"[^\s\p{Cf}]")


class SpacyPeer:
    """A pipeline with spaCy's own tokenizer, whose parser finds the sentences."""

    def __init__(self, path: Path, gold: Sequence[Sentence]) -> None:
        """Load the pipeline. The gold sentences give the commonest UPOS of each XPOS, since it predicts only those."""
        import spacy

        self._nlp = spacy.load(path)
        pairs = Counter((word[XPOS], word[UPOS]) for sentence in gold for word in sentence.words)
        self._upos = dict(pair for pair, _ in reversed(pairs.most_common()))

    def parse(self, text: str) -> list[Sentence]:
        """Parse each paragraph as a document. Tokens of white space are left out, as the pipeline never saw one."""
        from spacy.tokens import Doc

        docs = []
        offsets_by_doc = []
        for paragraph in _PARAGRAPH.finditer(text):
            tokens = [token for token in self._nlp.make_doc(paragraph[0]) if _VISIBLE.search(token.text)]
            if tokens:
                doc = Doc(self._nlp.vocab, [token.text for token in tokens])
                for kept, token in zip(doc, tokens, strict=True):
                    kept.norm_ = token.norm_  # The tokenizer knows, for one, that "n't" is "not".
                docs.append(doc)
                offsets_by_doc.append([paragraph.start() + token.idx for token in tokens])
        parsed = zip(self._nlp.pipe(docs, batch_size=256), offsets_by_doc, strict=True)
        return [self._sentence(span, offsets) for doc, offsets in parsed for span in doc.sents]

    def _sentence(self, span: Any, offsets: list[int]) -> Sentence:
        words = []
        for number, token in enumerate(span, 1):
            start = offsets[token.i]
            word = blank_word(number, token.text, f"TokenRange={start}:{start + len(token)}")
            word[UPOS] = self._upos.get(token.tag_, "X")
            word[XPOS] = token.tag_
            word[HEAD] = "0" if token.head == token else str(token.head.i - span.start + 1)
            word[DEPREL] = token.dep_.lower()
            words.append(word)
        return Sentence(words)


class UdpipePeer:
    """A tagger and parser that has no tokeniser."""

    def __init__(self, path: Path) -> None:
        from ufal.udpipe import Model

        self._model = Model.load(str(path))
        if self._model is None:
            raise ValueError(f"{path} is not a UDPipe model")

    def parse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return a copy of another system's sentences, with UDPipe's tags and trees."""
        return [self._parse_one(sentence) for sentence in sentences]

    def _parse_one(self, sentence: Sentence) -> Sentence:
        from ufal import udpipe

        tree = udpipe.Sentence()
        for form in sentence.forms:
            tree.addWord(form)
        self._model.tag(tree, udpipe.Model.DEFAULT)
        self._model.parse(tree, udpipe.Model.DEFAULT)
        words = [list(word) for word in sentence.words]
        for word, parsed in zip(words, list(tree.words)[1:], strict=True):
            word[LEMMA] = "_"
            word[UPOS] = parsed.upostag
            word[XPOS] = parsed.xpostag
            word[HEAD] = str(parsed.head)
            word[DEPREL] = parsed.deprel
        return replace(sentence, words=words)
