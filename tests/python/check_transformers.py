"""Prices stock Hugging Face models at full size in both modes. Needs torch and transformers."""

import sys
import time

import torch
import transformers as hf

import graphcost


def tokens(batch, length):
    return torch.zeros(batch, length, dtype=torch.long)


LLAMA_8B = {
    "intermediate_size": 14336,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
}
MODELS = [
    (
        hf.BertForMaskedLM,
        hf.BertConfig(),
        {"input_ids": tokens(8, 512), "attention_mask": tokens(8, 512)},
    ),
    (hf.GPT2LMHeadModel, hf.GPT2Config(), tokens(8, 1024)),
    (
        hf.T5ForConditionalGeneration,
        hf.T5Config(decoder_start_token_id=0),
        {"input_ids": tokens(8, 512), "labels": tokens(8, 128)},
    ),
    (hf.ViTForImageClassification, hf.ViTConfig(), torch.zeros(32, 3, 224, 224)),
    (
        hf.WhisperForConditionalGeneration,
        hf.WhisperConfig(),
        {"input_features": torch.zeros(8, 80, 3000), "decoder_input_ids": tokens(8, 64)},
    ),
    (
        hf.LlamaForCausalLM,
        hf.LlamaConfig(**LLAMA_8B),
        {"input_ids": tokens(1, 2048), "labels": tokens(1, 2048)},
    ),
    (hf.MixtralForCausalLM, hf.MixtralConfig(num_hidden_layers=2), tokens(1, 2048)),
]


def main() -> int:
    client = graphcost.connect()
    faults = 0
    for kind, config, inputs in MODELS:
        with torch.device("meta"):
            module = kind(config)
        for mode in ("inference", "training"):
            start = time.monotonic()
            cost = client.estimate(module, inputs, device="h100-sxm-80gb", mode=mode, dtype="bf16")
            print(kind.__name__, mode, cost.time, cost.peak_memory, cost.fits, end=" ")
            print(f"(answered in {time.monotonic() - start:.0f} s)", *cost.warnings, flush=True)
            if cost.parameters != module.num_parameters():
                print(f"  {cost.parameters:.0f} parameters, not {module.num_parameters()}")
            faults += cost.inaccurate or cost.parameters != module.num_parameters()
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
