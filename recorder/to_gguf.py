"""Converts SmolLM2-135M-Instruct to the file that llama.cpp loads: `python -m recorder.to_gguf FILE.gguf`."""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, set_seed

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def convert(out: Path, random_weights: bool = False, float32: bool = False) -> None:
    if random_weights:
        set_seed(0)
        model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(MODEL))
    else:
        model = AutoModelForCausalLM.from_pretrained(MODEL)
    writer = gguf.GGUFWriter(out, "llama")
    _add_shape(writer, model.config)
    _add_vocabulary(writer, AutoTokenizer.from_pretrained(MODEL))
    _add_weights(writer, model, float32)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: Any, config: Any) -> None:
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])


def _add_vocabulary(writer: Any, tokenizer: Any) -> None:
    described = json.loads(tokenizer.backend_tokenizer.to_str())
    ids, special = described["model"]["vocab"], {token["content"] for token in described["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges([" ".join(pair) for pair in described["model"]["merges"]])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)


def _add_weights(writer: Any, model: Any, float32: bool) -> None:
    """Unless `float32`, matrices are stored at 8 bits."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    heads = {"q_proj": model.config.num_attention_heads, "k_proj": model.config.num_key_value_heads}
    for name, parameter in model.named_parameters():
        values = parameter.detach().float().numpy()
        if rotated := heads.get(name.split(".")[-2]):
            # transformers rotates the two halves of a head against each other, and llama.cpp neighbouring rows.
            halves = values.reshape(rotated, 2, -1, values.shape[1])
            values = np.swapaxes(halves, 1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 and not float32 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(values, kind), raw_dtype=kind)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m recorder.to_gguf", description=__doc__)
    parser.add_argument("out", type=Path, metavar="FILE.gguf")
    parser.add_argument("--random-weights", action="store_true", help="download only the config and the tokenizer")
    parser.add_argument("--float32", action="store_true", help="the precision of the course's engine; default: 8 bits")
    convert(**vars(parser.parse_args()))
