"""Compares a training step's work and memory with PyTorch's own accounting on fake tensors."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
import torchvision
import transformers
from command import add_program_option, estimate
from torch._subclasses import FakeTensorMode
from torch.distributed._tools.mem_tracker import MemTracker
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode, conv_flop_count

BATCH = 32
MEMORY_TOLERANCE = 0.05


class Logits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens):
        return self.model(tokens).logits


def images(name, side=224):
    return partial(torchvision.models.get_model, name), partial(torch.rand, BATCH, 3, side, side)


def language(kind, config):
    def build():
        return Logits(kind.from_config(config, attn_implementation="sdpa"))

    return build, partial(torch.zeros, BATCH, 256, dtype=torch.long)


MODELS = {
    "resnet50": images("resnet50"),
    "vgg16": images("vgg16"),
    "densenet121": images("densenet121"),
    "mobilenet_v2": images("mobilenet_v2"),
    "resnext50_32x4d": images("resnext50_32x4d"),
    "convnext_tiny": images("convnext_tiny"),
    "vit_b_16": images("vit_b_16"),
    "bert": language(transformers.AutoModelForMaskedLM, transformers.BertConfig()),
    "gpt2": language(transformers.AutoModelForCausalLM, transformers.GPT2Config(use_cache=False)),
    "llama": language(
        transformers.AutoModelForCausalLM,
        transformers.LlamaConfig(
            hidden_size=1024,
            intermediate_size=2816,
            num_hidden_layers=8,
            num_attention_heads=16,
            use_cache=False,
        ),
    ),
}


def fused_attention(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, **_):
    return torch.ops.aten._scaled_dot_product_efficient_attention(
        query, key, value, None, True, dropout_p, is_causal
    )[0]


def fused_dropout(x, p=0.5, training=True, inplace=False):
    return torch.native_dropout(x, p, True)[0] if training and p > 0 else x


def convolution_backward_flops(gradient, x, w, *settings, out_shape):
    """Each gradient has the forward pass's products. The stock formula forgets the groups."""
    return conv_flop_count(x, w, gradient) * sum(settings[-1][:2])


def pytorch_step(build, make_input):
    """The backward pass's multiply-adds, and the peak memory of a step after the first."""
    with (
        FakeTensorMode(allow_non_fake_inputs=True),
        patch.object(functional, "scaled_dot_product_attention", fused_attention),
        patch.object(functional, "dropout", fused_dropout),
    ):
        # Its rejection sampling reads values, which fake tensors lack.
        with patch.object(torch.nn.init, "_no_grad_trunc_normal_", lambda x, *_, **__: x):
            model, x = build().train(), make_input()
        optimizer = torch.optim.Adam(model.parameters(), foreach=True)
        counter = FlopCounterMode(
            display=False,
            custom_mapping={torch.ops.aten.convolution_backward: convolution_backward_flops},
        )

        def loss_of(scores):
            scores = scores.flatten(0, -2)
            return functional.cross_entropy(scores, torch.zeros(len(scores), dtype=torch.long))

        loss = loss_of(model(x))
        with counter:
            loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        tracker = MemTracker()
        tracker.track_external(model, optimizer, x)
        with tracker:
            scores = model(x)
            loss_of(scores).backward()
            optimizer.step()
        peak = max(usage["Total"] for usage in tracker.get_tracker_snapshot("peak").values())
    return counter.get_total_flops() / 2, peak


def predicted_step(program, build, make_input, path):
    with torch.device("meta"):
        torch.export.save(torch.export.export(build().train(), (make_input(),)), path)
    reply = estimate(program, path, "h100-sxm-80gb", "--mode", "training")
    peak = reply["total"]["peak_memory_bytes"] - reply["memory"]["reserved_bytes"]
    return reply["total"]["backward_macs"], peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_option(parser)
    parser.add_argument("--keep", type=Path, help="a folder for the exports")
    parser.add_argument("models", nargs="*", default=list(MODELS))
    options = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for name in options.models:
            path = (options.keep or Path(folder)) / f"{name}.pt2"
            macs, peak = predicted_step(options.graphcost, *MODELS[name], path)
            expected_macs, expected_peak = pytorch_step(*MODELS[name])
            error = peak / expected_peak - 1
            print(
                f"{name:16} backward MACs {macs:.0f} of {expected_macs:.0f}, "
                f"peak {peak / 2**20:.0f} of {expected_peak / 2**20:.0f} MiB ({error:+.1%})",
                flush=True,
            )
            passed &= macs == expected_macs and abs(error) <= MEMORY_TOLERANCE
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
