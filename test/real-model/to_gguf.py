"""Downloads a SmolLM2 or SmolLM3 model, and writes it as a GGUF file for llama-server.

Usage: to_gguf.py MODEL OUT. llama.cpp's own converter needs PyTorch, which is larger than the models.
"""

import json
import struct
import sys
from pathlib import Path

import gguf
import huggingface_hub
import numpy as np


def tensors_in(path):
    """Gives each bfloat16 tensor of a safetensors file as float32, which numpy has."""
    raw = np.memmap(path, mode="r")
    (header_size,) = struct.unpack("<Q", raw[:8].tobytes())
    header = json.loads(raw[8 : 8 + header_size].tobytes())
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        start, end = (8 + header_size + offset for offset in tensor["data_offsets"])
        yield name, (raw[start:end].view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])


def add_tokenizer(writer, tokenizer, config):
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    kinds = dict.fromkeys(added, gguf.TokenType.USER_DEFINED) | dict.fromkeys(special, gguf.TokenType.CONTROL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe" if config["model_type"] == "smollm3" else "smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


model, out = sys.argv[1:]
folder = Path(
    huggingface_hub.snapshot_download(model, allow_patterns=["*.json", "model*.safetensors"], ignore_patterns=["*/*"])
)
config = json.loads((folder / "config.json").read_text())
writer = gguf.GGUFWriter(out, config["model_type"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
add_tokenizer(writer, json.loads((folder / "tokenizer.json").read_text()), config)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
head_size = config["hidden_size"] // config["num_attention_heads"]
for path in sorted(folder.glob("model*.safetensors")):
    for name, values in tensors_in(path):
        # llama.cpp pairs the rotary dimensions of each head differently.
        if "q_proj" in name or "k_proj" in name:
            values = values.reshape(-1, 2, head_size // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        stored = np.asarray(values.astype(np.float16 if values.ndim == 2 else np.float32))
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
