"""Pretrained Hugging Face encoders, by name or folder. A repository's own code is never run."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from arcsweep.errors import InputError
from arcsweep.files.arrays import Arrays, read_folder
from arcsweep.files.hashes import digest
from arcsweep.nn.english import knows_only_english
from arcsweep.treebank import Treebank

if TYPE_CHECKING:
    from torch import Tensor

DEFAULT_ENCODERS = {"cpu": "sentence-transformers/all-MiniLM-L6-v2", "cuda": "FacebookAI/roberta-base"}  # For English.
MULTILINGUAL_ENCODERS = {
    "cpu": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "cuda": "FacebookAI/xlm-roberta-base",
}


@contextmanager
def _opening(name: str | Path, fault: str = "cannot be found, downloaded or loaded") -> Iterator[Any]:
    """Gives `transformers`, which loads slowly. A string is what a user named, and a path is a copy of ours."""
    import transformers

    # Or it would ask Hugging Face's service to convert a repository that has no safetensors file. No argument stops it.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except MemoryError:  # It says nothing of the encoder, so a resumed sweep tries again.
        raise
    except Exception as error:  # The hub, its HTTP client and each file format fail in their own ways.
        cause = str(error).strip().partition("\n")[0].rstrip(" .")
        if "trust_remote_code" in str(error):
            cause = "it needs its repository's own code, which Arcsweep never runs"
        remedy = "" if isinstance(name, Path) else " Name a Hugging Face model, or a folder that holds one."
        raise InputError(f"the encoder {name} {fault}: {cause}.{remedy}") from None


def check_encoder(name: str) -> None:
    """Refuse a wrong name quickly, from its config alone."""
    with _opening(name) as transformers:
        transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def open_encoder(name: str | Path, layers: int | None = None) -> tuple[Any, Any]:
    """The model in float32, with no more than its lowest `layers`, and its tokenizer."""
    import torch

    with _opening(name) as transformers, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # A pooler that the files lack is drawn anew, and must hash alike.
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if getattr(config, "quantization_config", None):
            raise ValueError("it is quantised, and cannot be fine-tuned")
        if layers and layers < config.num_hidden_layers:
            config.num_hidden_layers = layers
            for key in ("layer_types", "attention_window"):  # ModernBERT and Longformer list these for each layer.
                if isinstance(listed := getattr(config, key, None), list):
                    setattr(config, key, listed[:layers])
        has_encoder_class = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING  # As T5 has.
        kind = transformers.AutoModelForTextEncoding if has_encoder_class else transformers.AutoModel
        model, loading = kind.from_pretrained(
            name,
            config=config,
            trust_remote_code=False,
            attn_implementation=None,  # A config could name a kernel, which would be downloaded and run.
            dtype=torch.float32,
            output_loading_info=True,
        )
        if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
            raise ValueError(f"its files lack weights such as {missing[0]}")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if model.main_input_name != "input_ids" or not tokenizer.is_fast:
            raise ValueError("it is not a text encoder with a fast tokenizer")
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("its tokenizer's files are missing")
    return model, tokenizer


def encode(model: Any, ids: "Tensor", attended: "Tensor") -> "Tensor":
    """(windows, pieces, width), from two tensors of (windows, pieces). `attended` is false for padding."""
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    pieces: Tensor = encoder(input_ids=ids, attention_mask=attended.long())[0]
    return pieces


def _try_batch(model: Any, tokenizer: Any) -> None:
    """Encode a short sentence beside a full window of the vocabulary's last piece, as a parser would."""
    import torch

    from arcsweep.nn.pieces import Pieces

    pieces = Pieces(tokenizer, model.config, 4)
    last = max(set(range(tokenizer.vocab_size)) - set(tokenizer.all_special_ids), default=pieces.unknown)
    batch = pieces.batch([*pieces.of(Treebank.of_words([["It", "runs"]])), [[last]] * pieces.room], model.device)
    with torch.inference_mode():
        found, wanted = (
            tuple(encode(model, batch.ids, batch.attended).shape),
            (*batch.ids.shape, model.config.hidden_size),
        )
    if found != wanted:
        raise ValueError(f"its output has the shape {found}, where a vector for each piece would make {wanted}")


@dataclass(frozen=True)
class EncoderCopy:
    """All that `open_encoder` needs, to be sent to machines that have neither the folder nor the network."""

    files: Arrays
    digest: str
    knows_only_english: bool = False

    @classmethod
    def of(cls, name: str) -> Self:
        """Refuses an encoder that cannot run, which would otherwise fail in every trial."""
        parts = open_encoder(name)
        with tempfile.TemporaryDirectory() as scratch:
            for part in parts:
                part.save_pretrained(scratch)
            files = read_folder(Path(scratch))
        with _opening(name, "loads, but cannot encode a batch of text"):
            _try_batch(*parts)  # Only now, since running may change what would be saved.
        weights = (content for file, content in files.items() if not file.endswith("config.json"))
        hashed = digest(*weights)  # The configs name the release of `transformers` that wrote them.
        return cls(files, hashed, knows_only_english(parts[1]))
