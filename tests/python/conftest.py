import os
from pathlib import Path

import pytest

import graphcost

ROOT = Path(__file__).parents[2]
os.environ["PATH"] = f"{ROOT / 'build/bin'}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def client():
    with graphcost.connect() as connected:
        yield connected


@pytest.fixture
def classifier():
    return ROOT / "examples/classifier.onnx"
