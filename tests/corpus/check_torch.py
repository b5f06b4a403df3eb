"""Checks that outside torch.export programs cost what their ONNX twins do."""

import argparse
import sys
from functools import partial
from pathlib import Path

from check_onnx import DEVICES, expect, holds
from check_tensorflow import estimate

TOLERANCE = 0.03
QUERIES = [("--dim", "batch=1"), ("--dim", "batch=64", "--dtype", "f16")]


def matches_twin(model: Path, device: str, query: tuple[str, ...], program: Path) -> None:
    reply = estimate(program, model, device, *query)
    twin = estimate(program, model.with_suffix(".onnx"), device, *query)
    expect(not reply["inaccurate"], "; ".join(reply["warnings"]))
    for count in ("macs", "parameters"):
        found, expected = reply["total"][count], twin["total"][count]
        expect(found == expected, f"{count}: {found} is not {expected}")
    ratio = reply["total"]["time_us"] / twin["total"]["time_us"]
    expect(abs(ratio - 1) <= TOLERANCE, f"it takes {ratio:.3f} times as long as its twin")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True, help="holds models/")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[2] / "build/bin")
    options = parser.parse_args()
    cases = [
        (model, device, query)
        for model in sorted((options.shared / "models").glob("*.pt2"))
        for device in DEVICES
        for query in QUERIES
    ]
    check = partial(matches_twin, program=options.bin / "graphcost")
    return 0 if holds("priced as the ONNX twin is", check, cases) else 1


if __name__ == "__main__":
    sys.exit(main())
