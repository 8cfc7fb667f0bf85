"""Generate text with distilgpt2, as a model of xact Layers on NumPy. The first run downloads 350 MB.

python examples/gpt2.py "Once upon a time"    # also checks the text against plain NumPy
python examples/gpt2.py --time                # beside plain NumPy and PyTorch
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from xact import nn
from xact.nn import functional as F

REPOSITORY = "distilbert/distilgpt2"

Cache = dict[int, tuple[Any, Any]]
"""The keys and values of the tokens so far, for each block."""
Model = Callable[[np.ndarray, Cache], np.ndarray]
"""From new token ids to their logits."""


def n_cached(cache: Cache) -> int:
    return cache[0][0].shape[1] if cache else 0


def split_heads(qkv: Any, n_heads: int, cache: Cache, index: int, concat: Any = np.concatenate) -> Any:
    """Queries, and all keys and values, each of shape (heads, tokens, width of a head)."""
    q, k, v = qkv.reshape(len(qkv), 3, n_heads, -1).swapaxes(0, 1).swapaxes(1, 2)
    if index in cache:
        k, v = concat([cache[index][0], k], 1), concat([cache[index][1], v], 1)
    cache[index] = k, v
    return q, k, v


def causal_mask(n_queries: int, n_keys: int) -> np.ndarray:
    return np.tri(n_queries, n_keys, n_keys - n_queries, dtype=bool)


# The model. Its attributes are named as the checkpoint's keys are.


class Attention(nn.Layer):
    def __init__(self, width: int, n_heads: int, index: int) -> None:
        self.n_heads, self.index = n_heads, index
        self.c_attn, self.c_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: np.ndarray, cache: Cache) -> np.ndarray:
        q, k, v = split_heads(self.c_attn(x), self.n_heads, cache, self.index)
        scores = (q / math.sqrt(q.shape[-1])) @ k.mT
        F.softmax_(scores, where=causal_mask(*scores.shape[1:]))
        return self.c_proj((scores @ v).swapaxes(0, 1).reshape(x.shape))


class MLP(nn.Layer):
    def __init__(self, width: int) -> None:
        self.c_fc, self.c_proj = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.gelu = nn.GELU(approximate="tanh", inplace=True)

    def forward(self, x: np.ndarray) -> np.ndarray:
        return self.c_proj(self.gelu(self.c_fc(x)))


class Block(nn.Layer):
    def __init__(self, width: int, n_heads: int, index: int) -> None:
        self.ln_1, self.attn = nn.LayerNorm(width), Attention(width, n_heads, index)
        self.ln_2, self.mlp = nn.LayerNorm(width), MLP(width)

    def forward(self, x: np.ndarray, cache: Cache) -> np.ndarray:
        x = x + self.attn(self.ln_1(x), cache)
        return x + self.mlp(self.ln_2(x))


class GPT2(nn.Layer):
    def __init__(self, config: dict[str, Any]) -> None:
        width = config["n_embd"]
        self.wte = nn.Embedding(config["vocab_size"], width)
        self.wpe = nn.Embedding(config["n_positions"], width)
        self.h = nn.LayerList(Block(width, config["n_head"], index) for index in range(config["n_layer"]))
        self.ln_f = nn.LayerNorm(width)

    def forward(self, ids: np.ndarray, cache: Cache) -> np.ndarray:
        x = self.wte(ids) + self.wpe(n_cached(cache) + np.arange(len(ids)))
        for block in self.h:
            x = block(x, cache)
        return F.linear(self.ln_f(x), self.wte.weight)


def xact_model(config: dict[str, Any], weights: dict[str, np.ndarray]) -> Model:
    return GPT2(config).load_state_dict(weights, assign=True)


# The same model without xact, to compare with.


def numpy_model(config: dict[str, Any], weights: dict[str, np.ndarray]) -> Model:
    def linear(x: np.ndarray, name: str) -> np.ndarray:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x: np.ndarray, name: str) -> np.ndarray:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def gelu(x: np.ndarray) -> np.ndarray:
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))

    def attend(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
        scores = (q / math.sqrt(q.shape[-1])) @ k.mT
        scores = np.where(causal_mask(*scores.shape[1:]), scores, -np.inf)
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        return (powers / powers.sum(-1, keepdims=True)) @ v

    return plain_model(config, weights, linear, norm, gelu, attend, np.concatenate)


def torch_model(config: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    import torch
    from torch.nn import functional

    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}

    def linear(x: Any, name: str) -> Any:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(x: Any, name: str) -> Any:
        return functional.layer_norm(x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"])

    def attend(q: Any, k: Any, v: Any) -> Any:
        mask = torch.from_numpy(causal_mask(q.shape[1], k.shape[1]))
        return functional.scaled_dot_product_attention(q[None], k[None], v[None], mask)[0]

    model = plain_model(config, weights, linear, norm, torch.nn.GELU("tanh"), attend, torch.cat)
    return torch.inference_mode()(lambda ids, cache: np.asarray(model(ids, cache)))


def plain_model(config: dict[str, Any], weights: dict[str, Any], *functions: Callable[..., Any]) -> Model:
    linear, norm, gelu, attend, concat = functions

    def forward(ids: np.ndarray, cache: Cache) -> Any:
        x = weights["wte.weight"][ids] + weights["wpe.weight"][n_cached(cache) + np.arange(len(ids))]
        for index in range(config["n_layer"]):
            block = f"h.{index}"
            qkv = linear(norm(x, f"{block}.ln_1"), f"{block}.attn.c_attn")
            heads = attend(*split_heads(qkv, config["n_head"], cache, index, concat))
            x = x + linear(heads.swapaxes(0, 1).reshape(x.shape), f"{block}.attn.c_proj")
            x = x + linear(gelu(linear(norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc")), f"{block}.mlp.c_proj")
        return norm(x, "ln_f") @ weights["wte.weight"].T

    return forward


MODELS = {"xact": xact_model, "NumPy": numpy_model, "PyTorch": torch_model}


def load_checkpoint() -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    config = json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_text())
    weights = {}
    for key, array in load_file(hf_hub_download(REPOSITORY, "model.safetensors")).items():
        if not key.endswith(".attn.bias"):  # a stored causal mask
            # The checkpoint keeps its linear weights as (in, out).
            weights[key.removeprefix("transformer.")] = array.T.copy() if ".c_" in key else array
    return config, weights


def generate(model: Model, prompt: list[int], n_tokens: int) -> list[int]:
    """The prompt, continued by the likeliest token each time."""
    ids, cache = list(prompt), {}
    for _ in range(n_tokens):
        logits = model(np.array(ids[n_cached(cache) :]), cache)
        ids.append(int(logits[-1].argmax()))
    return ids


def median_seconds(run: Callable[[], object], repeats: int) -> float:
    run()  # compiles, and touches every page
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_one(name: str, repeats: int) -> None:
    config, weights = load_checkpoint()
    model, ids = (
        MODELS[name](config, weights),
        np.random.default_rng(0).integers(config["vocab_size"], size=1024),
    )
    passes = [median_seconds(lambda n=n: model(ids[:n], {}), repeats) for n in (128, 1024)]
    generation = median_seconds(lambda: generate(model, ids[:8].tolist(), 32), repeats)
    print(
        f"| {name} | {passes[0] * 1e3:.0f} ms | {passes[1] * 1e3:.0f} ms | {32 / generation:.1f} tokens/s |"
    )


def time_all(repeats: int) -> None:
    """Each in its own process, so that no thread pool competes with another's."""
    print(
        "| | forward, 128 tokens | forward, 1024 tokens | generating 32 tokens |\n|---|---|---|---|",
        flush=True,
    )
    for name in MODELS:
        subprocess.run([sys.executable, __file__, "--time", name, "--repeats", str(repeats)], check=True)


def compare(prompt: str, n_tokens: int) -> None:
    config, weights = load_checkpoint()
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    ids = tokenizer.encode(prompt).ids
    if not ids or len(ids) + n_tokens > config["n_positions"]:
        sys.exit(f"Give a prompt; with the new tokens it may have at most {config['n_positions']} tokens.")
    ours, plain = (generate(make(config, weights), ids, n_tokens) for make in (xact_model, numpy_model))
    print(tokenizer.decode(ours))
    if ours != plain:
        sys.exit(f"\nThe plain NumPy formulas generate another text:\n{tokenizer.decode(plain)}")
    print(f"\nThe plain NumPy formulas generate the same {n_tokens} tokens.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="Once upon a time, a young scientist")
    parser.add_argument("--tokens", type=int, default=24, help="how many to generate")
    parser.add_argument(
        "--time", nargs="?", const="all", choices=["all", *MODELS], help="time the models instead"
    )
    parser.add_argument("--repeats", type=int, default=5, help="how many runs each time is the median of")
    options = parser.parse_args()
    if options.time is None:
        compare(options.prompt, options.tokens)
    elif options.time == "all":
        time_all(options.repeats)
    else:
        time_one(options.time, options.repeats)


if __name__ == "__main__":
    main()
