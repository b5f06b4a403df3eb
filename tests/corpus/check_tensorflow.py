"""Checks the command line against outside TensorFlow and TFLite models and their known costs."""

import argparse
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from check_onnx import DEVICES, expect, holds, read_rows

Row = dict[str, str]

# The ops whose operations are counted as Grappler counts them. Other weights are a GPU's.
CONTRACTION = re.compile("Conv|MatMul|Einsum")
# Grappler counts these differently: statistics, an axis, a view as a copy, a max pool's gradient
# without the pool's result, and a pool that skips rows.
OTHER_BYTES = re.compile("FusedBatchNorm|ConcatV2|Squeeze|MaxPoolGrad|_1x1_2")
# Warnings that are about the query and not about the file.
HARMLESS = re.compile("is not set, so it is 1|has no i8 arithmetic")
# Tests of single ops, gradients and local response norm. Every other model fits the delegate whole.
MAY_SPLIT = re.compile("^tf-op-|train|alexnet|googlenet")


@cache
def estimate(program: Path, model: Path, device: str, *options: str) -> dict[str, Any]:
    command = [str(program), "estimate", str(model), "--device", device, "--json", *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    expect(result.returncode == 0, f"exit status {result.returncode}: {result.stderr.strip()}")
    reply: dict[str, Any] = json.loads(result.stdout)
    return reply


def corrected(row: Row, column: str) -> int:
    """A column of Grappler's costs, or the right value where its note gives one."""
    right = re.search(rf"(?:right:|add up to) (\d+) {column}", row["do_not_match"])
    return int(right[1] if right else row[column])


class Corpus:
    def __init__(self, shared: Path, program: Path) -> None:
        self.folder = shared / "models"
        self.program = program
        patterns = ["tf-*", "lite-*", "mobile-*", "mediapipe/*.tflite"]
        self.models = sorted(model for pattern in patterns for model in self.folder.glob(pattern))
        self.flops = {
            self.folder / row["file"]: int(row["tf_flops_conv_matmul"])
            for row in read_rows(shared / "reference/tf-counts.csv")
        } | {
            self.folder / "mediapipe" / row["file"]: 2 * int(row["macs"])
            for row in read_rows(self.folder / "mediapipe/expected.csv")
        }
        self.costs: dict[tuple[Path, str], Row] = {
            (self.folder / row["file"], row["node"]): row
            for row in read_rows(shared / "reference/grappler-costs.csv")
        }

    def is_priced(self, model: Path, device: str) -> None:
        reply = estimate(self.program, model, device)
        faults = [text for text in reply["warnings"] if not HARMLESS.search(text)]
        if MAY_SPLIT.search(model.name):
            faults = [text for text in faults if not text.startswith("the delegate refuses")]
        expect(not faults, "; ".join(faults))
        expect(reply["warnings"] or not reply["inaccurate"], "it is inaccurate")
        expect(reply["total"]["time_us"] > 0 and reply["kernels"], "it takes no time")

    def has_macs(self, model: Path) -> None:
        found = 2 * estimate(self.program, model, DEVICES[0])["total"]["macs"]
        expect(found == self.flops[model], f"twice macs is {found}, not {self.flops[model]}")

    def has_cost(self, model: Path, node: str, field: str, column: str) -> None:
        reply = estimate(self.program, model, DEVICES[0], "--runtime", "roofline")
        found = sum(kernel[field] for kernel in reply["kernels"] if node in kernel["nodes"])
        expected = corrected(self.costs[model, node], column)
        expect(found == expected, f"{found} is not {expected}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True, help="holds models/ and reference/")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[2] / "build/bin")
    options = parser.parse_args()
    corpus = Corpus(options.shared, options.bin / "graphcost")

    everywhere = [(model, device) for model in corpus.models for device in DEVICES]
    rows = corpus.costs.items()
    operations = [(*key, "flops", "ops") for key, row in rows if CONTRACTION.search(row["op"])]
    traffic = [
        (*key, "bytes", "bytes")
        for key, row in rows
        if not OTHER_BYTES.search(row["op"] + row["node"])
    ]
    results = [
        holds("priced with nothing unknown", corpus.is_priced, everywhere),
        holds("macs equal TensorFlow's", corpus.has_macs, [(model,) for model in corpus.flops]),
        holds("operations equal Grappler's", corpus.has_cost, operations),
        holds("bytes equal Grappler's", corpus.has_cost, traffic),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
