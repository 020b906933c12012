"""Opens pretrained Hugging Face encoders, by name or from a folder. A repository's own code is never run.

torch and `transformers` load slowly, so each is imported only by the function that needs it.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from arcsweep.errors import InputError
from arcsweep.files.arrays import Arrays, read_folder
from arcsweep.files.hashes import digest
from arcsweep.nn.english import knows_only_english
from arcsweep.nn.pieces import PieceBatch, PieceCutter, PieceVocabulary
from arcsweep.treebank import Treebank

if TYPE_CHECKING:
    from torch import Tensor

# The encoders that a sweep picks among if none is named, from the cheapest to the dearest.
ENGLISH_ENCODERS = ("sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base", "answerdotai/ModernBERT-base")
MULTILINGUAL_ENCODERS = ("FacebookAI/xlm-roberta-base", "FacebookAI/xlm-roberta-large")
# The encoder that each kind of device trains for English, if there is no time budget to go by.
DEFAULT_ENCODERS = {"cpu": ENGLISH_ENCODERS[0], "cuda": ENGLISH_ENCODERS[1]}


def check_encoder(name: str) -> None:
    """Raise an `InputError` if the name is not an encoder's. This is quick, because it reads only the config."""
    with _refusing_on_failure(name):
        _open_config(name)


def open_encoder(name: str | Path, layers: int | None = None) -> tuple[Any, Any]:
    """Load an encoder.

    Args:
        name: A string is a Hugging Face model or a folder that a user named. A path is a copy that Arcsweep made.
        layers: If this is given, only so many of the lowest layers are kept.

    Returns:
        The model, in float32, and its tokenizer.
    """
    import torch

    with _refusing_on_failure(name), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # A pooler that the files lack is drawn anew, and must hash alike.
        config = _open_config(name)
        if getattr(config, "quantization_config", None):
            raise ValueError("it is quantised, and cannot be fine-tuned")
        if layers and layers < config.num_hidden_layers:
            _keep_lowest_layers(config, layers)
        model = _open_model(name, config)
        tokenizer = _transformers().AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if model.main_input_name != "input_ids" or not tokenizer.is_fast:
            raise ValueError("it is not a text encoder with a fast tokenizer")
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("its tokenizer's files are missing")
    return model, tokenizer


def encode(model: Any, layers: int = 1, **inputs: "Tensor") -> "Tensor":
    """Run an encoder, or the encoding half of an encoder-decoder model.

    Args:
        model: A model from `open_encoder`.
        layers: How many of its highest layers to return. Several are each normalised, so that they can be mixed.
        inputs: The model's own arguments, such as the (windows, pieces) `input_ids` and `attention_mask`.

    Returns:
        (windows, pieces, layers, width).
    """
    import torch

    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    if layers == 1:
        highest: Tensor = encoder(**inputs)[0]
        return highest[:, :, None]
    stacked = torch.stack(encoder(**inputs, output_hidden_states=True).hidden_states[-layers:], 2)
    return torch.nn.functional.layer_norm(stacked, stacked.shape[-1:])


def padded_windows(batch: PieceBatch, padding_id: int) -> tuple["Tensor", "Tensor"]:
    """Return a batch's `input_ids` and its `attention_mask`, which is 0 for padding. Both are (windows, pieces)."""
    import torch

    windows = [torch.tensor(window) for window in batch.windows]
    pad = partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
    return pad(windows, padding_value=padding_id), pad([torch.ones_like(window) for window in windows])


def encoder_from_weights(settings: dict[str, Any], weights: dict[str, "Tensor"], piece_vectors: "Tensor") -> Any:
    """Return a model as `open_encoder` would.

    Args:
        settings: The content of its `config.json`.
        weights: Its `state_dict`. What plays no part in encoding may be missing, and is then zero.
        piece_vectors: (n_pieces, dim). Its table of pieces.
    """
    import torch
    from transformers.initialization import no_init_weights

    config = _transformers().CONFIG_MAPPING[settings["model_type"]].from_dict(settings)
    with no_init_weights():
        model = _model_class(config).from_config(config, attn_implementation=None, dtype=torch.float32)
    model.tie_weights()
    table = model.get_input_embeddings().weight
    for name, parameter in model.named_parameters():
        if parameter is not table and name not in weights:
            parameter.data.zero_()
    table.data = piece_vectors
    model.load_state_dict(weights, strict=False)
    return model.eval()


@dataclass(frozen=True)
class EncoderCopy:
    """All that `open_encoder` needs, to be sent to machines that have neither the folder nor the network."""

    files: Arrays  # The bytes of each file, by its name.
    digest: str  # The hash of the weights and the vocabulary.
    knows_only_english: bool = False

    @classmethod
    def of(cls, name: str) -> Self:
        """Copy an encoder. One that cannot run is refused here, since it would otherwise fail in every trial."""
        model, tokenizer = open_encoder(name)
        with tempfile.TemporaryDirectory() as scratch:
            model.save_pretrained(scratch)
            tokenizer.save_pretrained(scratch)
            files = read_folder(Path(scratch))
        # The encoder is tried only once it is saved, because running it may change what would be saved.
        with _refusing_on_failure(name, "loads, but cannot encode a batch of text"):
            _try_batch(model, tokenizer)
        # The configs are not hashed, because they name the release of `transformers` that wrote them.
        hashed = [content for file, content in files.items() if not file.endswith("config.json")]
        return cls(files, digest(*hashed), knows_only_english(tokenizer))


def _transformers() -> Any:
    """Import `transformers`, and make it quiet."""
    import transformers

    # Without this it asks Hugging Face's service to convert a repository that has no safetensors file. No argument
    # stops that.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextmanager
def _refusing_on_failure(name: str | Path, fault: str = "cannot be found, downloaded or loaded") -> Iterator[None]:
    """Turn any failure in the block into an `InputError` that names the encoder, the fault and its cause."""
    _transformers()  # If the package is missing, that is no fault of the encoder's.
    try:
        yield
    except MemoryError:  # This says nothing of the encoder, so a resumed sweep should try again.
        raise
    except Exception as error:  # The hub, its HTTP client and each file format fail in their own ways.
        cause = str(error).strip().partition("\n")[0].rstrip(" .")
        is_our_copy = isinstance(name, Path)
        remedy = "" if is_our_copy else " Name a Hugging Face model, or a folder that holds one."
        raise InputError(f"the encoder {name} {fault}: {cause}.{remedy}") from None


def _open_config(name: str | Path) -> Any:
    try:
        return _transformers().AutoConfig.from_pretrained(name, trust_remote_code=False)
    except ValueError:
        if _needs_own_code(name):
            raise ValueError("it needs its repository's own code, which Arcsweep never runs") from None
        raise


def _needs_own_code(name: str | Path) -> bool:
    """Return whether an encoder is of a type that `transformers` lacks, and names a class in its own repository."""
    transformers = _transformers()
    settings, _ = transformers.PretrainedConfig.get_config_dict(name)
    return "auto_map" in settings and settings.get("model_type") not in transformers.CONFIG_MAPPING


def _keep_lowest_layers(config: Any, layers: int) -> None:
    """Change an encoder's config so that only so many layers are loaded."""
    config.num_hidden_layers = layers
    for key in ("layer_types", "attention_window"):  # ModernBERT and Longformer list these for each layer.
        setting = getattr(config, key, None)
        if isinstance(setting, list):
            setattr(config, key, setting[:layers])


def _model_class(config: Any) -> Any:
    transformers = _transformers()
    has_encoder_class = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING  # T5 has one, without its decoder.
    return transformers.AutoModelForTextEncoding if has_encoder_class else transformers.AutoModel


def _open_model(name: str | Path, config: Any) -> Any:
    """Load an encoder's weights, and refuse files that lack any but the unused pooler's."""
    import torch

    model, loading_info = _model_class(config).from_pretrained(
        name,
        config=config,
        trust_remote_code=False,
        attn_implementation=None,  # A config could name a kernel, which would be downloaded and run.
        dtype=torch.float32,
        output_loading_info=True,
    )
    missing = sorted(key for key in loading_info["missing_keys"] if "pooler" not in key)
    if missing:
        raise ValueError(f"its files lack weights such as {missing[0]}")
    return model


def _try_batch(model: Any, tokenizer: Any) -> None:
    """Encode a short sentence beside a full window of the vocabulary's last piece, as a parser would."""
    import torch

    cutter = PieceCutter(PieceVocabulary.of(tokenizer, model.config), most_pieces=4)
    ordinary_pieces = set(range(tokenizer.vocab_size)) - set(tokenizer.all_special_ids)
    last_piece = max(ordinary_pieces, default=cutter.vocabulary.unknown_id)
    (short_sentence,) = cutter.cut(Treebank.of_words([["It", "runs"]]))
    full_window = [[last_piece]] * cutter.room
    ids, attended = padded_windows(cutter.batch([short_sentence, full_window]), cutter.vocabulary.padding_id)
    with torch.inference_mode():
        found = tuple(encode(model, input_ids=ids, attention_mask=attended)[:, :, 0].shape)
    wanted = (*ids.shape, model.config.hidden_size)
    if found != wanted:
        raise ValueError(f"its output has the shape {found}, where a vector for each piece would make {wanted}")
