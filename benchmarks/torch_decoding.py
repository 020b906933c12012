"""Runs the last layers of a graph parser in torch, as the reference for the integer kernels that replace them."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from arcsweep.compiled import in_place
from arcsweep.parsers.graph.prediction import ProjectedNodes
from arcsweep.parsers.graph.scorer import MORPHOLOGY_DIM, GraphScorer
from arcsweep.parsers.graph.shortlist import Shortlist, list_heads
from arcsweep.scores import Indices
from arcsweep.treebank import Floats, Treebank, spans, starts_of


def empty_outputs(scorer: GraphScorer, bank: Treebank, label_dim: int) -> ProjectedNodes:
    """Make room for what `project_batch` finds in these sentences. Words that have heads in `bank` keep them."""
    width = MORPHOLOGY_DIM if scorer.known_morphology else 0
    return ProjectedNodes.empty(bank, partial(_label_logits, scorer), label_dim, scorer.tagger.out_features, width)


def project_batch(
    scorer: GraphScorer, nodes: Tensor, is_word: Tensor, outputs: ProjectedNodes, sentences: Indices, words_at_once: int
) -> None:
    """Fill in one batch's share of the outputs.

    Args:
        scorer: The network's last layers.
        nodes: (n_sentences, longest + 1, width). The vectors of each sentence's root and words.
        is_word: (n_sentences, longest). It is false for padding.
        outputs: They are filled in.
        sentences: (n_sentences,). The indices of the batch's sentences among those of the outputs.
        words_at_once: The heads of so many words of each sentence are scored at a time, which bounds the memory.
    """
    list_batch(scorer, nodes, is_word, outputs.shortlist, sentences.tolist(), words_at_once)
    word_starts = outputs.shortlist.sentence_starts
    words, _ = spans(word_starts, sentences)
    rows, _ = spans(starts_of(word_starts[1:] - word_starts[:-1] + 1), sentences)
    unpadded = nodes[torch.nn.functional.pad(is_word, (1, 0), value=True)]
    outputs.as_word[rows] = _as_array(scorer.label_word(unpadded))
    outputs.as_head[rows] = _as_array(scorer.label_head(unpadded))
    outputs.tags[rows] = _as_array(scorer.tagger(unpadded))
    outputs.states[words] = _as_array(scorer.inflections(nodes)[is_word])


def list_batch(
    scorer: GraphScorer,
    nodes: Tensor,
    is_word: Tensor,
    shortlist: Shortlist,
    sentences: Sequence[int],
    words_at_once: int,
) -> None:
    """Put the likeliest heads of a batch's words in a shortlist. The other arguments are those of `project_batch`."""
    for first in range(0, is_word.shape[1], words_at_once):
        block = scorer.arcs(nodes, is_word, slice(first, first + words_at_once)).cpu().numpy()
        for sentence, log_probabilities in zip(sentences, block, strict=True):
            list_block(shortlist, sentence, first, log_probabilities)


@in_place
def list_block(shortlist: Shortlist, sentence: int, first_place: int, log_probabilities: Floats) -> None:
    """Call `list_heads` for each row of a (words, nodes) array, which starts at `first_place` and may be padded."""
    length = shortlist.sentence_starts[sentence + 1] - shortlist.sentence_starts[sentence]
    for row in range(min(len(log_probabilities), length - first_place)):
        list_heads(shortlist, sentence, first_place + row, log_probabilities[row, : length + 1])


@torch.inference_mode()
def _label_logits(scorer: GraphScorer, as_word: Floats, as_head: Floats) -> Floats:
    on_device = partial(torch.as_tensor, device=scorer.tagger.weight.device)
    return _as_array(scorer.label_logits(on_device(as_word), on_device(as_head)))


def _as_array(values: Tensor) -> Floats:
    return values.float().cpu().numpy()
