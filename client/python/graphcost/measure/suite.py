"""The work that is timed: sizes from those that launches bound to those that fill a large GPU."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

Run = Callable[[], object]
Random = Callable[..., torch.Tensor]  # From sizes to a tensor on the GPU, in the row's type.
CLASSES = 1000


@dataclasses.dataclass(frozen=True)
class Op:
    name: str
    params: dict[str, Any]

    def prepare(self, random: Random) -> Run:
        return BUILDERS[self.name](random, **self.params)


@dataclasses.dataclass(frozen=True)
class Network:
    name: str
    build: Callable[[], nn.Module]
    sample: tuple[int, ...]
    batches: tuple[int, ...]


def _matmul(random: Random, m: int, n: int, k: int) -> Run:
    a, b = random(m, k), random(k, n)
    return lambda: a @ b


def _conv2d(
    random: Random, n: int, c: int, h: int, w: int, k: int, r: int, s: int, pad: int, groups: int
) -> Run:
    x, weight = random(n, c, h, w), random(k, c // groups, r, s)
    return lambda: functional.conv2d(x, weight, padding=pad, groups=groups)


def _attention(random: Random, b: int, heads: int, q: int, kv: int, dim: int, causal: int) -> Run:
    query, key, value = (random(b, heads, length, dim) for length in (q, kv, kv))
    return lambda: functional.scaled_dot_product_attention(query, key, value, is_causal=causal > 0)


def _unary(random: Random, fn: str, shape: tuple[int, ...]) -> Run:
    x, function = random(*shape), getattr(functional, fn)
    return lambda: function(x)


def _binary(random: Random, fn: str, shape: tuple[int, ...]) -> Run:
    a, b, function = random(*shape), random(*shape), getattr(torch, fn)
    return lambda: function(a, b)


def _softmax(random: Random, shape: tuple[int, ...]) -> Run:
    x = random(*shape)
    return lambda: x.softmax(-1)


def _layernorm(random: Random, shape: tuple[int, ...]) -> Run:
    x, scale, bias = random(*shape), random(shape[-1]), random(shape[-1])
    return lambda: functional.layer_norm(x, shape[-1:], scale, bias)


BUILDERS: dict[str, Callable[..., Run]] = {
    "matmul": _matmul,
    "conv2d": _conv2d,
    "attention": _attention,
    "unary": _unary,
    "binary": _binary,
    "softmax": _softmax,
    "layernorm": _layernorm,
}


def ops(scale: int) -> list[Op]:
    """`scale` multiplies the batch: 1 is a quick trial, and 32 the whole suite."""
    products = [
        (1, 4096, 4096),
        (8, 768, 768),
        (32, 3072, 768),
        (64, 1024, 4096),
        (128, 4096, 4096),
    ]
    windows = [
        (64, 56, 64, 3, 1),
        (256, 14, 256, 3, 1),
        (256, 28, 64, 1, 1),
        (192, 28, 192, 3, 192),
    ]
    shapes = [(rows * scale, width) for rows, width in [(2, 768), (64, 1024), (256, 4096)]]
    return [
        *(Op("matmul", {"m": m * scale, "n": n, "k": k}) for m, n, k in products),
        *(
            Op("conv2d", dict(n=scale, c=c, h=h, w=h, k=k, r=r, s=r, pad=r // 2, groups=groups))  # noqa: C408
            for c, h, k, r, groups in windows
        ),
        *(
            Op("attention", {"b": scale, "heads": 8, "q": q, "kv": q, "dim": 64, "causal": causal})
            for q, causal in [(128, 0), (512, 0), (1024, 1)]
        ),
        *(Op("unary", {"fn": "gelu", "shape": shape}) for shape in shapes),
        *(Op("binary", {"fn": "add", "shape": shape}) for shape in shapes),
        *(Op(name, {"shape": shape}) for name in ("softmax", "layernorm") for shape in shapes),
    ]


def _convolutional() -> nn.Module:
    layers: list[nn.Module] = []
    channels = 3
    for width, stride in [(32, 2), (64, 2), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1)]:
        convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.ReLU()]
        channels = width
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES)]
    return nn.Sequential(*layers, *head)


class _Block(nn.Module):
    """Written out, because PyTorch's own encoder layer runs other kernels than it exports."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            self.project(x).unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4).unbind()
        )
        heads = functional.scaled_dot_product_attention(query, key, value)
        x = x + self.mix(heads.transpose(1, 2).flatten(2))
        x = x + self.feed(x)
        return x


def _transformer() -> nn.Module:
    head = [nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(128, CLASSES)]
    return nn.Sequential(*(_Block(512) for _ in range(4)), *head)


def networks(scale: int) -> list[Network]:
    batches = tuple(sorted({2, 2 * scale}))
    return [
        Network("convolutional", _convolutional, (3, 160, 160), batches),
        Network("transformer", _transformer, (128, 512), batches),
    ]
