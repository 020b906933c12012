"""Trains spaCy and UDPipe 1 on a corpus and its vectors. Both stop on the training corpus's own dev set."""

import subprocess
import sys
import tempfile
from pathlib import Path

from arcsweep.annotation.sentence import Sentence
from arcsweep.files.vector_files import write_vectors
from arcsweep.vectors import Vectors


def train_spacy(path: Path, train: list[Sentence], dev: list[Sentence], vectors: Vectors, steps: int = 5_000) -> None:
    """The `efficiency` config of a tagger and a parser, with static vectors looked up in lower case."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:

        def spacy(line: str) -> None:
            subprocess.run([sys.executable, "-m", "spacy", *line.split()], cwd=scratch, stdout=sys.stderr, check=True)

        write_vectors(Path(scratch, "vectors.txt"), vectors.keys, vectors.table)
        for name, sentences in (("train", train), ("dev", dev)):
            plain = (str(Sentence(sentence.words)) for sentence in sentences)
            Path(scratch, f"{name}.conllu").write_text("".join(plain), encoding="utf-8")
            spacy(f"convert {name}.conllu . --converter conllu --n-sents 10")
        spacy("init vectors en vectors.txt vectors --attr LOWER")
        spacy("init config config.cfg --lang en --pipeline tagger,parser --optimize efficiency")
        spacy(
            "train config.cfg --output trained --paths.train train.spacy --paths.dev dev.spacy --paths.vectors vectors "
            "--components.tok2vec.model.embed.include_static_vectors true --components.parser.min_action_freq 5 "
            f"--training.max_steps {steps} --training.eval_frequency {steps // 10}"
        )
        Path(scratch, "trained/model-best").rename(path)


def train_udpipe(path: Path, train: list[Sentence], dev: list[Sentence], vectors: Vectors) -> None:
    """No tokeniser or lemmas, and the default parser over the vectors."""
    with tempfile.TemporaryDirectory() as scratch:
        write_vectors(table := Path(scratch, "vectors.txt"), vectors.keys, vectors.table)
        parser = f"embedding_form_file={table};embedding_form={vectors.dim}"
        _train_udpipe(path, train, dev, "none", "iterations=10;use_lemma=0;provide_lemma=0", parser)


def train_udpipe_tagger(path: Path, train: list[Sentence], dev: list[Sentence]) -> None:
    """No parser. The default tokeniser, and one model for tags and features beside one for lemmas."""
    tagger = (
        "models=2;templates_1=tagger;use_lemma_1=1;provide_lemma_1=0;"
        "templates_2=lemmatizer;use_lemma_2=1;provide_lemma_2=1;provide_xpostag_2=0;provide_feats_2=0"
    )
    _train_udpipe(path, train, dev, "", tagger, "none")


def _train_udpipe(path: Path, train: list[Sentence], dev: list[Sentence], *options: str) -> None:
    """The options are those of the tokeniser, the tagger and the parser."""
    from ufal import udpipe

    def converted(sentences: list[Sentence]) -> object:
        reader, found, sentence = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences(), udpipe.Sentence()
        reader.setText("".join(map(str, sentences)))
        while reader.nextSentence(sentence):
            found.push_back(sentence)
        return found

    error = udpipe.ProcessingError()
    model = udpipe.Trainer.train("morphodita_parsito", converted(train), converted(dev), *options, error)
    if error.occurred():
        raise RuntimeError(f"UDPipe could not be trained: {error.message}")
    path.write_bytes(model)
