"""Fits the built-in constants to published timings, and scores them. Run it from the repository.

score     the error of devices/ as it stands, on rows that it may have been fitted to
fit       refit devices/, then score it
validate  refit, cross-validate by shape and by GPU, and renew the ranges in devices/
publish   validate, then rewrite docs/accuracy.md's table and plot, and ceilings.json
check     fail if the built-in constants score worse than ceilings.json allows
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import rows as timings
from lines import LINES

CEILINGS = Path("tests/accuracy/ceilings.json")
PAGE = Path("docs/accuracy.md")
PLOT = Path("docs/accuracy.png")
SLACK = 0.3  # Points of error that a change may add to a line.
RANGE_SHARES = (85, 98)  # Of rows that were fitted, more than nine in ten are inside.
RANGE_LINES = {"every op", "every model"}


@dataclass
class Score:
    """In percent, but for the number of rows."""

    rows: int
    mean: float
    median: float
    bias: float
    close: float
    inside: float


def score(rows):
    priced = [row for row in rows if not row["error"]]
    if not priced:
        return None
    ratios = [row["predicted_us"] / row["measured_us"] for row in priced]
    errors = [100 * abs(ratio - 1) for ratio in ratios]
    inside = [row["low_us"] <= row["measured_us"] <= row["high_us"] for row in priced]
    return Score(
        len(priced),
        statistics.fmean(errors),
        statistics.median(errors),
        100 * (statistics.geometric_mean(ratios) - 1),
        100 * statistics.fmean(error <= 10 for error in errors),
        100 * statistics.fmean(inside),
    )


def run(options, command, rows, *flags):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "rows.csv"
        timings.write(rows, path)
        arguments = [command, path, "--models", options.shared / "models", "--json", *flags]
        result = subprocess.run(
            [options.graphcost, *arguments], stdout=subprocess.PIPE, check=False
        )
    if result.returncode != 0:
        sys.exit(f"graphcost {command} failed")
    return json.loads(result.stdout)


def joined(rows, evaluation):
    return [{**found, **row} for row, found in zip(rows, evaluation["rows"], strict=True)]


def evaluate(options, rows, *flags):
    return joined(rows, run(options, "evaluate", rows, *flags))


def fit(options, rows, validate):
    """Returns the rows as predicted without their shape, and without their GPU."""
    flags = ["--devices", "devices", "--steps", str(options.steps)]
    flags += ["--only", options.only] if options.only else []
    held_out = {False: [], True: []}
    for vendor in timings.VENDORS:
        own = [r for r in rows if timings.vendor_of(r) == vendor and (validate or r["weight"])]
        if not own:
            continue
        reply = run(options, "fit", own, *flags, *(["--validate"] if validate else []))
        if validate:
            held_out[False] += joined(own, reply["after"])
            held_out[True] += joined(own, reply["without_gpu"])
    return held_out


def scores_of(predictions):
    found = {line: score(line.select(predictions.get(line.without_gpu, []))) for line in LINES}
    return {line: result for line, result in found.items() if result}


def cells(result):
    return (
        f"{result.rows:,} | {result.mean:.1f}% | {result.median:.1f}% | {result.bias:+.0f}% "
        f"| {result.close:.0f}% | {result.inside:.0f}%"
    )


def table(scores):
    text = "| rows | count | mean | median | bias | within 10% | in range | target |\n"
    text += "|---|--:|--:|--:|--:|--:|--:|---|\n"
    misses = ""
    for line, result in scores.items():
        missed = line.target is not None and round(result.mean, 1) > line.target
        missed |= result.close < line.least_close
        close = f" and {line.least_close}% within 10%" if line.least_close else ""
        target = f"{line.target}%{close}, {'missed' if missed else 'met'}" if line.target else ""
        text += f"| {line.name:32} | {cells(result)} | {target} |\n"
        if missed and line.cause:
            misses += f"- **{line.name}**: {line.cause}\n"
    return text + (f"\nWhy targets are missed:\n\n{misses}" if misses else "")


def show_groups(rows, keys):
    groups = defaultdict(list)
    for row in rows:
        groups[" ".join(row[key] for key in keys)].append(row)
    for name, group in sorted(groups.items()):
        if result := score(group):
            print(f"{name:60} {cells(result)}")


def publish(scores, held_out, shipped):
    import plot  # Only this command needs matplotlib.

    marked = re.compile(r"(<!-- table -->\n).*(<!-- end -->)", re.DOTALL)
    text = re.sub(" +", " ", table(scores))
    PAGE.write_text(marked.sub(lambda match: match[1] + text + match[2], PAGE.read_text()))
    plot.draw([line for line in scores if line.target and not line.without_gpu], held_out, PLOT)
    ceilings = {
        line.name: {"least_rows": result.rows, "most_error": round(result.mean + SLACK, 1)}
        for line, result in shipped.items()
    }
    CEILINGS.write_text(json.dumps(ceilings, indent=2) + "\n")


def regressions(scores):
    by_name = {line.name: result for line, result in scores.items()}
    for name, ceiling in json.loads(CEILINGS.read_text()).items():
        result = by_name.get(name)
        if not result or result.rows < ceiling["least_rows"]:
            yield f"{name}: fewer than {ceiling['least_rows']} rows were priced"
        elif result.mean > ceiling["most_error"]:
            yield f"{name}: the error is {result.mean:.1f}%, over {ceiling['most_error']}%"
        elif name in RANGE_LINES and not RANGE_SHARES[0] <= result.inside <= RANGE_SHARES[1]:
            yield f"{name}: the range holds {result.inside:.0f}% of the timings"


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["score", "fit", "validate", "publish", "check"])
    parser.add_argument("--shared", type=Path, required=True, help="has measurements/, models/")
    parser.add_argument("--graphcost", type=Path, default=Path("build/bin/graphcost"))
    parser.add_argument("--vendor", choices=timings.VENDORS)
    parser.add_argument("--only", help="the constants to move, such as 'attention.*,host_*'")
    parser.add_argument("--steps", type=int, default=12, help="the most steps of a fit")
    parser.add_argument("--by", help="also score by these columns, such as source,device")
    parser.add_argument("--dump", type=Path, help="write each row and its prediction as CSV")
    options = parser.parse_args()
    if options.command in ("publish", "check") and (options.vendor or options.only):
        parser.error(f"{options.command} covers every vendor and constant")
    return options


def main():
    options = parse_options()
    rows = timings.read(options.shared)
    rows = [row for row in rows if options.vendor in (None, timings.vendor_of(row))]
    if not rows:
        sys.exit(f"{options.shared}/measurements has no timings")
    validate = options.command in ("validate", "publish")
    if validate or options.command == "fit":
        predictions = fit(options, rows, validate)
    if not validate:
        folder = [] if options.command == "check" else ["--devices", "devices"]
        predictions = {False: evaluate(options, rows, *folder)}
    scores = scores_of(predictions)
    if options.by:
        show_groups(predictions[False], options.by.split(","))
    if options.dump:
        more = ["predicted_us", "low_us", "high_us", "error"]
        timings.write(predictions[False], options.dump, timings.COLUMNS + more)
    print("On unseen rows:" if validate else "Not cross-validated:", table(scores), sep="\n")
    if options.command == "publish":
        shipped = scores_of({False: evaluate(options, rows, "--devices", "devices")})
        publish(scores, predictions[False], shipped)
    if options.command == "check" and (found := list(regressions(scores))):
        sys.exit("\n".join(["Accuracy has regressed:", *found]))


if __name__ == "__main__":
    main()
