"""Runs the command line, as a user's script would."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

Reply = dict[str, Any]


class RefusedError(Exception):
    """The command ended with an error."""


def add_program_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--graphcost", type=Path, default=Path("build/bin/graphcost"))


def estimate(program: Path, model: Path, device: str, *options: str) -> Reply:
    command = [
        str(program),
        "estimate",
        str(model),
        "--device",
        device,
        "--json",
        *options,
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RefusedError(f"exit {result.returncode}: {result.stderr.strip()}")
    reply: Reply = json.loads(result.stdout)
    return reply
