"""Runs clang-tidy on the sources that have changed since they last passed on this machine.

A source has changed if it, a header of the project that it includes, or .clang-tidy has. The most
recently edited go first, so that when time runs out it is old code that is left.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "graphcost/tidy"
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def git(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", *arguments], text=True).splitlines()


def built_sources() -> list[Path]:
    commands = json.loads(Path("build/compile_commands.json").read_text())
    built = {Path(command["file"]).resolve() for command in commands}
    ours = map(Path, git("ls-files", "--cached", "--others", "--exclude-standard", "*.cc"))
    return [path for path in ours if path.resolve() in built]


@cache
def with_headers(path: Path) -> frozenset[Path]:
    headers = (Path(name) for name in INCLUDE.findall(path.read_text()))
    return frozenset({path}.union(*(with_headers(h) for h in headers if h.exists())))


def stamp_of(source: Path) -> Path:
    """The file whose existence says that this source, as it is now, has passed."""
    digest = hashlib.sha256()
    for path in sorted(with_headers(source) | {Path(".clang-tidy")}):
        digest.update(bytes(path) + path.read_bytes())
    return PASSED / digest.hexdigest()


def newest_first(sources: list[Path]) -> list[Path]:
    edits = git("ls-files", "--modified", "--others", "--exclude-standard")
    edits += git("log", "--name-only", "--format=")
    age = {Path(name): rank for rank, name in reversed(list(enumerate(edits)))}
    # An edited header is checked through its own source, ahead of all the others that include it.
    return sorted(sources, key=lambda s: min(age[s], age.get(s.with_suffix(".h"), age[s])))


def check(source: Path, deadline: float) -> str:
    if time.monotonic() > deadline:
        return "skipped"
    stamp = stamp_of(source)
    command = ["clang-tidy-19", "-p", "build", "--quiet", str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return "failed"
    stamp.touch()
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="check every source, however long")
    parser.add_argument("--minutes", type=float, default=12, help="start no file after this long")
    options = parser.parse_args()

    PASSED.mkdir(parents=True, exist_ok=True)
    sources = built_sources()
    due = newest_first([s for s in sources if options.all or not stamp_of(s).exists()])
    deadline = float("inf") if options.all else time.monotonic() + 60 * options.minutes
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda source: check(source, deadline), due))

    for source, outcome in zip(due, outcomes, strict=True):
        if outcome != "passed":
            print(f"clang-tidy {outcome}: {source}")
    print(
        f"clang-tidy: of {len(sources)} sources, {len(sources) - len(due)} are unchanged, "
        f"{outcomes.count('passed')} are clean, {outcomes.count('failed')} have findings, and "
        f"{outcomes.count('skipped')} were skipped for time (.ci/lint --all checks them)"
    )
    return 1 if "failed" in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
