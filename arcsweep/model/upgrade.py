"""The formats of a model folder. No other module knows how they differ.

1. The first format. Its models predict no lemmas or features, and its manifest has no `language` or `parts`.
2. The manifest gains those keys.
3. The folder gains `seen.json`, the record of the training sentences.
4. The manifest gains the hash of each file, and names the licence of any word vectors.
5. The folder gains `rules.json` and `lexicon.tsv`. Its morphology gains seams and the bundles of each XPOS, and its
   tokeniser gains features.
6. A biaffine parser's encoder is packed in 8-bit integers, unless its architecture cannot be exported.
   The vectors' file records whether its keys are words or pieces.
   The folder may gain `adviser.safetensors`, with which the encoder helps to cut text.
7. The folder gains `enhanced.json`, and `seen.json` gains the words.
   An ensemble's members may be of different families.

A key that a format lacks takes its default, in `Manifest` or in `Morphology`.
"""

from typing import TYPE_CHECKING

from arcsweep.corpora.licences import NOT_STATED, VECTORS_IN, vector_licences
from arcsweep.vectors import Vectors

if TYPE_CHECKING:
    from arcsweep.model.manifest import Manifest

FORMAT = 7
_FIRST_WITH_HASHES = 4
_FIRST_NAMING_VECTORS = 4
_UNNAMED_TEACHER = "biaffine"  # The only family that could teach, in the releases that did not record the teacher's.


def upgrade_manifest(manifest: "Manifest") -> None:
    """Fill in what a manifest of an earlier release leaves out. Its `format` stays that of its folder."""
    if _leaves_out_its_vectors(manifest):
        manifest.licences = manifest.licences | {f"{VECTORS_IN}its folder": NOT_STATED}
    labelling = manifest.config.get("model_labelled")
    if labelling and isinstance(labelling, dict) and "family" not in labelling:
        manifest.config = manifest.config | {"model_labelled": labelling | {"family": _UNNAMED_TEACHER}}


def must_list_hashes(manifest: "Manifest") -> bool:
    """Say whether a manifest is damaged if it lacks the hashes of the model's files."""
    return manifest.format >= _FIRST_WITH_HASHES


def _leaves_out_its_vectors(manifest: "Manifest") -> bool:
    """Say whether the model has word vectors that its licences omit. Earlier formats named no vectors but GloVe's."""
    if manifest.format >= _FIRST_NAMING_VECTORS or manifest.synthetic or vector_licences(manifest.licences):
        return False
    no_vectors = Vectors.none().digest
    return manifest.data.get("vectors", no_vectors) != no_vectors
