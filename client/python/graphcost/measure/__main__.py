import argparse
import csv
import importlib.util
import shlex
from pathlib import Path

from graphcost import measure

WHOLE_SCALE = 32


def parser() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser("python -m graphcost.measure", description=measure.__doc__)
    add = flags.add_argument
    add("--device", required=True, metavar="ID", help="this GPU, as `graphcost devices` names it")
    add("-o", "--output", type=Path, default=Path("timings.csv"), help="default: %(default)s")
    add("--dtype", nargs="+", choices=["f32", "f16", "bf16"], default=["f32", "f16"])
    add("--seconds", type=float, default=0.3, help="spent on each row (default: %(default)s)")
    add("--quick", action="store_true", help="small sizes, to try it out")
    add("--on", choices=["cuda", "mps", "cpu"], help="default: the first GPU that PyTorch sees")
    return flags


def main(arguments: list[str] | None = None) -> None:
    flags = parser()
    options = flags.parse_args(arguments)
    if importlib.util.find_spec("torch") is None:
        flags.error("it needs PyTorch: pip install torch")
    import torch

    from graphcost.measure import timing

    kinds = [options.on] if options.on else ["cuda", "mps"]
    kind = next((kind for kind in kinds if torch.get_device_module(kind).is_available()), None)
    if kind is None:
        flags.error(f"PyTorch sees no {' or '.join(kinds)} device")
    output: Path = options.output
    models = output.with_name(f"{output.stem}-models")
    if output.exists():
        flags.error(f"{output} exists; remove it, or name another file with -o")
    models.mkdir(parents=True, exist_ok=True)
    with output.open("w", newline="") as file:
        writer = csv.DictWriter(file, timing.COLUMNS, lineterminator="\n")
        writer.writeheader()
        for dtype in options.dtype:
            bench = timing.Bench(options.device.lower(), torch.device(kind), dtype, options.seconds)
            for row in bench.rows(1 if options.quick else WHOLE_SCALE, models):
                writer.writerow(row)
                print("{time_us:>12} µs  {dtype} {mode} {op} {params}".format(**row), flush=True)
    words = [output, "--models", models, "--device", options.device, "-o", "profile.json"]
    print("Next: graphcost calibrate", shlex.join(map(str, words)))


if __name__ == "__main__":
    main()
