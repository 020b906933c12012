import io
from itertools import islice, repeat

import pytest

from arcsweep.annotation.blocks import read_blocks
from arcsweep.annotation.sentence import Sentence, blank_word
from arcsweep.errors import InputError
from arcsweep.pipeline.inputs import InputFormat, read_sentences
from arcsweep.tokeniser.spacing import rebuild
from arcsweep.tokeniser.training import fit_tokeniser

WORDS = [["Dogs", "bark", "."], ["Cats", "do", "not", "."]]
CONLLU = "".join(str(Sentence([blank_word(*word) for word in enumerate(words, 1)])) for words in WORDS)
TEXTS = {
    InputFormat.CONLLU: CONLLU,
    InputFormat.TEXT: "Dogs bark. Cats\ndo not.\n",
    InputFormat.LINES: "Dogs bark.\nCats do not.\n",
    InputFormat.HORIZONTAL: "Dogs bark .\n Cats\tdo  not . \n",
    InputFormat.VERTICAL: "Dogs\nbark\tVERB\n.\n\nCats\ndo\nnot\n.",
}


@pytest.fixture(scope="module")
def tokeniser():
    return fit_tokeniser(list(read_blocks(CONLLU.splitlines(), "sample")))


@pytest.fixture
def read(tokeniser):
    def read(text, input_format, **limits):
        return list(read_sentences(io.StringIO(text, newline=""), input_format, "in.txt", tokeniser, **limits))

    return read


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("input_format", InputFormat)
def test_every_format_gives_the_same_words(read, input_format, line_end):
    assert [sentence.forms for sentence in read(TEXTS[input_format].replace("\n", line_end), input_format)] == WORDS


@pytest.mark.parametrize("input_format", InputFormat)
def test_blank_input_has_no_sentences(read, input_format):
    assert read("", input_format) == read(" \n\n", input_format) == []


@pytest.mark.parametrize("input_format", InputFormat)
def test_endless_input_streams(tokeniser, input_format):
    lines = (line for text in repeat(TEXTS[input_format] + "\n\n") for line in text.splitlines(keepends=True))
    assert [sentence.forms for sentence in islice(read_sentences(lines, input_format, "-", tokeniser), 4)] == WORDS * 2


@pytest.mark.parametrize(("input_format", "line"), [("conllu", 5), ("horizontal", 2), ("vertical", 5)])
def test_a_long_sentence_is_refused_with_its_line(read, input_format, line):
    assert len(read(TEXTS[input_format], input_format, max_words=4)) == 2
    with pytest.raises(InputError, match=rf"in\.txt, line {line}: a sentence may have at most 3 words"):
        read(TEXTS[input_format], input_format, max_words=3)


@pytest.mark.parametrize(
    ("input_format", "text"),
    [("horizontal", "10\xa0000 #\na\u2028b\n\n_\n"), ("vertical", "10 000\n#\n\na\u2028b\n\n\n_\n")],
)
def test_odd_words_and_paragraphs(read, input_format, text):
    sentences = read(text, input_format)
    assert [sentence.forms for sentence in sentences] == [["10 000", "#"], ["a b"], ["_"]]
    assert [sentence.comment("newpar") is not None for sentence in sentences] == [True, False, True]
    assert (sentences[0].comment("text"), sentences[2].comment("sent_id")) == ("10 000 #", "3")


def test_raw_text_keeps_its_line_ends(read):
    assert rebuild(read("One.\r\n\r\nTwo.\r", InputFormat.TEXT)) == "One.\r\n\r\nTwo.\r"
