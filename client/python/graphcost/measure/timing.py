"""Runs the suite's work, and turns its times into rows."""

import dataclasses
import functools
import statistics
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch

from graphcost import _export
from graphcost.measure import suite

COLUMNS = ["device", "runtime", "mode", "dtype", "op", "params", "time_us", "timing", "source"]
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
WARM_UP_RUNS = 3
QUEUED_RUNS = 10
# Keeps the GPU busy for about 2 ms, while the host queues the runs behind it.
HEAD_START_CYCLES = 4_000_000

Row = dict[str, str]


@dataclasses.dataclass(frozen=True)
class Bench:
    device_id: str
    device: torch.device
    dtype: str
    seconds: float  # Spent on each row.

    def rows(self, scale: int, models: Path) -> Iterator[Row]:
        """Work that the GPU has no room for is left out, with a note."""
        # Otherwise convolutions in f32 would run as tf32.
        torch.backends.cudnn.allow_tf32 = False
        jobs = [functools.partial(self.time_op, op) for op in suite.ops(scale)]
        for network in suite.networks(scale):
            for mode in ("inference", "training"):
                name = f"{network.name}-{mode}.pt2"
                example = torch.empty(2, *network.sample, device="meta")
                export = _export.export(network.build(), example, training=mode == "training")
                (models / name).write_bytes(export.archive)
                jobs += [
                    functools.partial(self.time_network, network, name, mode, batch)
                    for batch in network.batches
                ]
        for job in jobs:
            try:
                yield job()
            except torch.OutOfMemoryError:
                print("left out a row that needs more memory than is free", file=sys.stderr)

    def time_op(self, op: suite.Op) -> Row:
        timing = "kernel" if self.device.type == "cuda" else "wall"
        return self._row("inference", op.name, op.params, op.prepare(self._random), timing)

    def time_network(self, network: suite.Network, file: str, mode: str, batch: int) -> Row:
        model = network.build().to(self.device, DTYPES[self.dtype]).train(mode == "training")
        x = self._random(batch, *network.sample)
        params = {"path": file, "batch": batch}
        if mode == "inference":
            return self._row(mode, "model", params, torch.no_grad()(lambda: model(x)), "wall")
        labels = torch.randint(suite.CLASSES, (batch,), device=self.device)
        # A rate of 0 does the same work, and cannot overflow in f16.
        optimizer = torch.optim.SGD(model.parameters(), lr=0, momentum=0.9)

        def step() -> None:
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(model(x), labels))
            optimizer.step()

        return self._row(mode, "model", {**params, "optimizer": "sgd"}, step, "wall")

    def _random(self, *sizes: int) -> torch.Tensor:
        return torch.randn(sizes, device=self.device, dtype=DTYPES[self.dtype])

    def _row(
        self, mode: str, op: str, params: Mapping[str, object], run: suite.Run, timing: str
    ) -> Row:
        clock = _kernel_us if timing == "kernel" else self._wall_us
        for _ in range(WARM_UP_RUNS):
            run()
        end = time.monotonic() + self.seconds
        samples = [clock(run)]
        while time.monotonic() < end:
            samples.append(clock(run))
        runtime = "pytorch-mps" if self.device.type == "mps" else "pytorch"
        text = " ".join(f"{key}={_spelt(value)}" for key, value in params.items())
        median = f"{statistics.median(samples):.2f}"
        cells = [self.device_id, runtime, mode, self.dtype, op, text, median, timing, "measure"]
        return dict(zip(COLUMNS, cells, strict=True))

    def _wall_us(self, run: suite.Run) -> float:
        synchronize = torch.get_device_module(self.device).synchronize
        synchronize()
        start = time.perf_counter()
        run()
        synchronize()
        return (time.perf_counter() - start) * 1e6


def _kernel_us(run: suite.Run) -> float:
    start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
    torch.cuda._sleep(HEAD_START_CYCLES)
    start.record()
    for _ in range(QUEUED_RUNS):
        run()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3 / QUEUED_RUNS


def _spelt(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)
