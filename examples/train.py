"""Trains a small image classifier on the cheapest GPU that meets a deadline.

    python examples/train.py --hours 2           # picks a GPU and a batch size
    python examples/train.py --hours 2 --run 50  # also trains for 50 steps, on random images

graphcost-server must be on PATH, or named with --server.
"""

import argparse
import sys

import torch
from torch import nn

import graphcost

# Put your own provider's prices for an hour here.
PRICES = {"t4": 0.5, "l4": 0.8, "a100-pcie-40gb": 2.0, "h100-sxm-80gb": 4.0}
BATCHES = [32, 64, 128, 256, 512, 1024]
SAMPLES = 50_000_000  # Over all epochs.
IMAGE = (3, 128, 128)
CLASSES = 100


def build() -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in [(3, 64), (64, 128), (128, 256), (256, 512)]:
        for channels, stride in [(before, 2), (after, 1)]:
            convolution = nn.Conv2d(channels, after, 3, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, CLASSES))


def hours(row: graphcost.Row) -> float:
    return SAMPLES / float(row.samples_per_s) / 3600


def choose(server: str | None, deadline: float) -> graphcost.Row:
    with torch.device("meta"):
        model, images = build(), torch.empty(2, *IMAGE)
    rows = graphcost.connect(server).compare(
        model,
        images,
        devices=list(PRICES),
        dtypes=["f16"],
        dims={"batch": BATCHES},
        mode="training",
        autocast=True,
        optimizer="adam",
    )
    print(rows)
    possible = [row for row in rows if row.fits and hours(row) <= deadline]
    if not possible:
        sys.exit(f"no GPU finishes in {deadline:g} hours")
    return min(possible, key=lambda row: hours(row) * PRICES[row.device])


def train(batch: int, steps: int) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    mixed = device == "cuda"
    model = build().to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    scaler = torch.GradScaler(device, enabled=mixed)
    for step in range(steps):
        images = torch.randn(batch, *IMAGE, device=device)
        labels = torch.randint(CLASSES, (batch,), device=device)
        with torch.autocast(device, torch.float16, enabled=mixed):
            loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        torch.autograd.backward(scaler.scale(loss))
        scaler.step(optimizer)
        scaler.update()
        print(f"step {step}: loss {loss.item():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--hours", type=float, default=4, help="the deadline")
    parser.add_argument("--server", help="HOST:PORT")
    parser.add_argument("--run", type=int, default=0, metavar="STEPS", help="train here too")
    options = parser.parse_args()
    best = choose(options.server, options.hours)
    batch = int(best.dims["batch"])
    cost = hours(best) * PRICES[best.device]
    print(f"{best.device} at batch {batch}: {hours(best):.1f} hours, for {cost:.2f}")
    train(batch, options.run)


if __name__ == "__main__":
    main()
