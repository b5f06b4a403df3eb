"""Exports torchvision's detectors, whose sizes depend on data, and prices them on each vendor."""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from command import RefusedError, add_program_option, estimate
from torchvision.models import detection

DEVICES = ("h100-sxm-80gb", "adreno-730", "apple-m2-10c")


@dataclass(frozen=True)
class Detector:
    name: str
    build: Callable[..., torch.nn.Module]
    side: int
    # As torchvision publishes them, for a run that keeps as many proposals as it may.
    giga_macs: float


DETECTORS = (
    Detector("ssdlite", detection.ssdlite320_mobilenet_v3_large, 320, 0.583),
    Detector("faster_rcnn", detection.fasterrcnn_resnet50_fpn, 800, 134.38),
)


def export(detector: Detector, path: Path) -> None:
    """Writes the model with random weights."""
    torch.manual_seed(0)
    model = detector.build(weights=None, weights_backbone=None).eval()
    images = torch.rand(1, 3, detector.side, detector.side)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (images,), path, input_names=["images"], dynamo=False)


def check(detector: Detector, program: Path, folder: Path) -> bool:
    path = folder / f"{detector.name}.onnx"
    export(detector, path)
    passed = True
    for device in DEVICES:
        try:
            reply = estimate(program, path, device)
        except RefusedError as error:
            print(f"FAIL {detector.name} on {device}: {error}")
            return False
        total = reply["total"]
        giga_macs = total["macs"] / 1e9
        good = not reply["inaccurate"] and round(giga_macs, 3) == detector.giga_macs
        print(
            f"{'ok  ' if good else 'FAIL'} {detector.name} on {device}: "
            f"{total['time_us'] / 1000:.1f} ms, {giga_macs:.3f} G macs of {detector.giga_macs}"
        )
        if not good:
            print(*reply["warnings"], sep="\n")
        passed &= good
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_option(parser)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the exported files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = [check(d, options.graphcost, options.keep or Path(scratch)) for d in DETECTORS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
