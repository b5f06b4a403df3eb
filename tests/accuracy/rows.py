"""The published timings: which of them the built-in fit uses, and how much each counts."""

import csv
import math
import zlib
from collections import defaultdict

COLUMNS = "device runtime mode dtype op params time_us timing source weight".split()
VENDORS = ["nvidia", "qualcomm", "apple"]

# A group's weight grows as the root of its size, so that a large table does not drown the others.
GROUP = ["source", "device", "runtime", "dtype", "op"]
MOST_FITTED_IN_GROUP = 400

RECENT_MACS = "apple-m3-ultra-60c apple-m4-10c apple-m4-pro-16c apple-m4-pro-20c"

# Scored, but it would bend other constants: on every Mac it takes four passes over its 4 GB result.
UNEXPLAINED = {("pytorch-mps", "m=1000000 n=1024 k=64")}

# The first entry that a row matches scales its weight. The reasons are in each SOURCES.md.
SHARES = [
    # Too loosely described or too noisy. The last three are kept as spot checks.
    ({"source": "pipeweave llmcompass ncnn efficientnet-lite tflite-docs ai-hub"}, 0),
    ({"source": "neusight", "device": "p4 p100-pcie-16gb", "op": "matmul"}, 0.15),
    # These GPUs came out late in 2024 or after, so PyTorch's slower early kernels cannot have run.
    ({"runtime": "pytorch-mps", "op": "conv2d matmul", "device": RECENT_MACS}, 3),
    ({"runtime": "pytorch-mps", "op": "conv2d matmul"}, 0.2),
    ({"source": "qed-models"}, 9),  # They repeat to 2%.
    ({"source": "mlx-gemm"}, 3),
    ({"source": "paddleclas torch2trt"}, 0.7),
    ({"op": "model"}, 3),
    # Most of a model's time is in products, and these rows show them alone.
    ({"op": "matmul", "dtype": "f16 bf16"}, 5),
    ({"source": "neusight", "op": "unary binary layernorm softmax"}, 1.5),
]


def matches(row, selector):
    """A selector gives the allowed values of columns, or after "not_" the refused ones."""
    return all(
        (row[key.removeprefix("not_")] in values.split()) != key.startswith("not_")
        for key, values in selector.items()
    )


def vendor_of(row):
    prefix = row["device"].split("-")[0]
    return {"adreno": "qualcomm", "apple": "apple"}.get(prefix, "nvidia")


def weigh(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[(row["mode"], *(row[key] for key in GROUP))].append(row)
    for group in groups.values():
        group.sort(key=lambda row: zlib.crc32(row["params"].encode()))
        fitted = min(len(group), MOST_FITTED_IN_GROUP)
        share = next((share for selector, share in SHARES if matches(group[0], selector)), 1)
        for place, row in enumerate(group):
            row["weight"] = share * math.sqrt(len(group)) / fitted if place < fitted else 0
            if (row["runtime"], row["params"]) in UNEXPLAINED:
                row["weight"] = 0


def read(shared):
    rows = []
    for path in sorted(shared.glob("measurements/*/*.csv")):
        with path.open(newline="") as file:
            rows += csv.DictReader(file)
    weigh(rows)
    return rows


def write(rows, path, columns=COLUMNS):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
