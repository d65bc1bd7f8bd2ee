"""Loading Hugging Face models, and making inputs for them. Call these inside a `session`."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from batchlib.errors import InputError
from batchlib.live.machine import first_line, synchronise
from batchlib.live.timing import Timings, time_calls

Shape = int | tuple[int, int]  # A number of images, or of texts and their tokens.


def load(name: str, device: Any, *, random_weights: bool = False) -> Any:
    """The model with no task head. Code that comes with a model is never run."""
    try:
        return (_random(name) if random_weights else _pretrained(name)).to(device).eval()
    except InputError:
        raise
    except Exception as error:  # The hub, the file formats and each architecture have errors of their own.
        if "trust_remote_code" in str(error):
            raise InputError(f"{name} needs to run code of its own, which batchlib never allows") from None
        if isinstance(error, OSError) and not Path(name).is_dir():
            raise InputError(
                f"{name} is not a folder, and could not be downloaded from Hugging Face; check the name and the "
                "connection, or time an architecture such as bert with --random-weights"
            ) from None
        raise InputError(f"could not load {name}: {first_line(error)}") from None


def load_tokenizer(name: str) -> Any:
    import transformers

    for local in (True, False):
        with suppress(Exception):
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False, local_files_only=local
            )
            # Where its files are missing, transformers may make a tokenizer that knows only its special tokens.
            if len(tokenizer) > len(tokenizer.all_special_ids):
                return tokenizer
    raise InputError(f"the tokenizer of {name} could not be downloaded from Hugging Face")


def _pretrained(name: str) -> Any:
    import transformers

    with suppress(OSError):  # With no network, asking the hub first would mean waiting for it to time out.
        return transformers.AutoModel.from_pretrained(name, trust_remote_code=False, local_files_only=True)
    return transformers.AutoModel.from_pretrained(name, trust_remote_code=False)


def _random(name: str) -> Any:
    import psutil
    import torch
    import transformers

    if Path(name).is_dir():
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False, local_files_only=True)
    elif name in transformers.CONFIG_MAPPING:
        config = transformers.AutoConfig.for_model(name)
    else:
        raise InputError(
            f"{name} is neither a folder with a config.json nor an architecture, such as bert, distilbert, gpt2, "
            "resnet or vit"
        )
    # This imports the model's class. On the meta device torch 2.6 cannot, as the import makes tensors and reads them.
    transformers.MODEL_MAPPING.get(type(config), None)
    with torch.device("meta"):  # Weighs it without building it, since the system may kill a process that is too large.
        size = sum(
            weights.nbytes
            for weights in transformers.AutoModel.from_config(config, trust_remote_code=False).parameters()
        )
    free = psutil.virtual_memory().available
    if size > free:
        raise InputError(f"the weights of {name} take {size / 1e9:.1f} GB, and {free / 1e9:.1f} GB of memory is free")
    return transformers.AutoModel.from_config(config, trust_remote_code=False)


def longest_input(model: Any) -> int | None:
    limit: int | None = getattr(model.config, "max_position_embeddings", None)
    if limit is None or limit < 1:
        return None
    positions = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding: int | None = getattr(positions, "padding_idx", None)
    return limit if padding is None else limit - padding - 1  # RoBERTa's positions start after this index.


def inputs(model: Any, shape: Shape) -> dict[str, Any]:
    """A random batch, already on the model's device."""
    import torch

    config, device = model.config, model.device
    if isinstance(shape, int):
        side = getattr(config, "image_size", 224)
        image = (getattr(config, "num_channels", 3), *((side, side) if isinstance(side, int) else side))
        return {"pixel_values": torch.rand(shape, *image, device=device, dtype=model.dtype)}
    ids = torch.randint(config.get_text_config().vocab_size, shape, device=device)
    batch = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    return batch | {"decoder_input_ids": ids[:, :1]} if config.is_encoder_decoder else batch


def forward(model: Any, batch: dict[str, Any]) -> Any:
    import torch

    with torch.inference_mode():  # It holds only for the thread that sets it.
        return model(**batch)


def sweep(model: Any, shapes: Iterable[Shape], repeats: int) -> Timings:
    """Times a forward pass on a random batch of each shape."""
    return time_calls(
        partial(forward, model),
        shapes,
        prepare=partial(inputs, model),
        repeats=repeats,
        synchronise=partial(synchronise, model.device),
    )


def grid(batch_sizes: Iterable[int], lengths: Iterable[int]) -> list[tuple[int, int]]:
    """Every pair, with the fewest positions first, so that running out of memory loses only larger ones."""
    pairs = {(size, tokens) for tokens in lengths for size in batch_sizes}
    return sorted(pairs, key=lambda pair: (pair[0] * pair[1], pair[1]))
