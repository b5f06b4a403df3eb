"""Checks the kernels that the LiteRT runtimes choose against those that the real delegate chose."""

import argparse
import csv
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

DEVICES = ["adreno-640", "apple-a12-4c"]
# The start of a kernel's name in the table, and the op that heads the same kernel here.
HEADS = {
    "convolution_winograd": "winograd_input",
    "depthwise_conv_plus": "thin_pointwise",
    "convolution_2d": "conv",
    "depthwise_convolution": "conv",
    "fully_connected": "fully_connected",
    "pooling_2d": "pool",
    "mean": "reduce_mean",
    "concat": "concat",
}
SAME_AS = {"relu6": "relu", "max_pool": "pool", "average_pool": "pool", "matmul": "fully_connected"}

# The table has no row for these, and names no op that links to Winograd's last kernel.
UNLISTED = {"mul", "reshape", "winograd_product", "winograd_output"}

Kernel = tuple[str, ...]


def listed(names: list[str]) -> list[Kernel]:
    """The table's kernels. A fused chain has a row for each of its layers."""
    kernels: list[Kernel] = []
    for name in dict.fromkeys(names):
        first, *linked = name.split("+")
        head = next(op for start, op in HEADS.items() if first.startswith(start))
        kernels.append((head, *(re.sub(r"_\d+$", "", op) for op in linked)))
    return kernels


def predicted(kernels: list[dict[str, Any]]) -> list[Kernel]:
    """Ours, as the table would list them."""
    kept: list[Kernel] = []
    for kernel in kernels:
        ops = [member["kind"] for member in kernel["components"]] or [kernel["kind"]]
        ops = [SAME_AS.get(op, op) for op in ops]
        if ops.count("conv") > 1:
            ops = ["thin_pointwise", *ops[len(ops) - ops[::-1].index("conv") :]]
        if ops[0] not in UNLISTED:
            kept.append(tuple(ops))
    return kept


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True, help="holds models/ and reference/")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[2] / "build/bin")
    options = parser.parse_args()

    table: dict[tuple[str, str], list[str]] = defaultdict(list)
    with (options.shared / "reference/litert-kernels.tsv").open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            for device in DEVICES:
                table[row["model"], device].append(row[device])

    agreeing = 0
    for (model, device), names in table.items():
        command = [options.bin / "graphcost", "estimate", options.shared / "models" / model]
        reply = json.loads(subprocess.check_output([*command, "--device", device, "--json"]))
        expected, found = listed(names), predicted(reply["kernels"])
        if expected == found:
            agreeing += len(names)
            continue
        pairs = zip([*expected, ()], [*found, ()], strict=False)
        at, (want, got) = next((i, pair) for i, pair in enumerate(pairs) if pair[0] != pair[1])
        print(f"  {model} {device}: kernel {at} is {'+'.join(got)}, not {'+'.join(want)}")
    rows = sum(map(len, table.values()))
    print(
        f"rows on which the kernel and its linked ops agree with the delegate: {agreeing} of {rows}"
    )
    return 0 if 0 < agreeing == rows else 1


if __name__ == "__main__":
    sys.exit(main())
