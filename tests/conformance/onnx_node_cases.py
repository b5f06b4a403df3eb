"""Checks output shapes and dtypes against every node test case that the onnx package ships."""

import argparse
import re
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from command import RefusedError, Reply, add_program_option, estimate
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

DEVICE = "h100-sxm-80gb"
# An op that matches may be unknown. Any other must be right.
NOT_CLAIMED = re.compile(
    r"ai\.onnx\.(ml|preview\.training)\..*|String.*|RegexFullMatch|TfIdfVectorizer|ImageDecoder"
)
# From the names of TensorProto.DataType to graphcost's, applied in order.
RESPELLINGS = (
    ("^float$", "f32"),
    ("double", "f64"),
    ("e4m3.*|e[23]m[123]|fnuz", ""),
    ("float", "f"),
    ("uint", "u"),
    ("int", "i"),
    ("complex", "c"),
)
LARGEST_CONSTANT = 4096


@dataclass(frozen=True)
class Outcome:
    unclaimed_op: str = ""
    fault: str = ""
    bounded: bool = False


def as_tensor(value: Any, name: str) -> onnx.TensorProto:
    tensor = onnx.TensorProto()
    is_proto = isinstance(value, onnx.TensorProto)
    tensor.CopyFrom(value if is_proto else numpy_helper.from_array(np.asarray(value)))
    tensor.name = name
    return tensor


def feed(graph: onnx.GraphProto, name: str, kind: onnx.TypeProto, value: Any) -> None:
    """Makes a small input an initializer, and builds sequences and optionals from their parts."""
    if kind.HasField("optional_type"):
        parts = [] if value is None else [f"{name}.element"]
        for part in parts:
            feed(graph, part, kind.optional_type.elem_type, value)
        graph.node.insert(0, helper.make_node("Optional", parts, [name]))
    elif kind.HasField("sequence_type"):
        parts = [f"{name}.{index}" for index in range(len(value))]
        for part, element in zip(parts, value, strict=True):
            feed(graph, part, kind.sequence_type.elem_type, element)
        graph.node.insert(0, helper.make_node("SequenceConstruct", parts, [name]))
    else:
        tensor = as_tensor(value, name)
        if np.prod(tensor.dims) <= LARGEST_CONSTANT:
            graph.initializer.append(tensor)
        else:
            graph.input.append(helper.make_tensor_value_info(name, tensor.data_type, tensor.dims))


def without_answers(case: TestCase) -> onnx.ModelProto:
    """The case's model with its inputs fed, and no declared shape to fall back on."""
    assert case.model is not None and case.data_sets
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    del model.graph.input[:]
    del model.graph.value_info[:]
    for declared, value in zip(case.model.graph.input, case.data_sets[0][0], strict=True):
        feed(model.graph, declared.name, declared.type, value)
    for output in model.graph.output:
        output.ClearField("type")
    return model


def dtype_of(tensor: onnx.TensorProto) -> str:
    name: str = onnx.TensorProto.DataType.Name(tensor.data_type).lower()
    for pattern, replacement in RESPELLINGS:
        name = re.sub(pattern, replacement, name)
    return name


def expected_types(case: TestCase) -> list[tuple[str, list[int]]]:
    assert case.data_sets
    values = [v for out in case.data_sets[0][1] for v in (out if isinstance(out, list) else [out])]
    tensors = [as_tensor(value, "") for value in values if value is not None]
    return [(dtype_of(tensor), list(tensor.dims)) for tensor in tensors]


def judge(reply: Reply, expected: list[tuple[str, list[int]]]) -> Outcome:
    notes = " ".join(reply["warnings"])
    for op in re.findall(r"unknown op '([^']*)'", notes):
        if NOT_CLAIMED.fullmatch(op):
            return Outcome(unclaimed_op=op)
    if reply["inaccurate"]:
        return Outcome(fault=notes)
    found = [(out["dtype"], [int(size) for size in out["shape"]]) for out in reply["outputs"]]
    if found == expected:
        return Outcome()
    covers = len(found) == len(expected) and all(
        dtype == real_dtype and len(shape) == len(real) and all(np.greater_equal(shape, real))
        for (dtype, shape), (real_dtype, real) in zip(found, expected, strict=True)
    )
    if covers and "upper bound" in notes:
        return Outcome(bounded=True)
    return Outcome(fault=f"found {found}, expected {expected}")


def check(case: TestCase, program: Path, folder: Path) -> Outcome:
    path = folder / f"{case.name}.onnx"
    path.write_bytes(without_answers(case).SerializeToString())
    try:
        return judge(estimate(program, path, DEVICE), expected_types(case))
    except RefusedError as error:
        return Outcome(fault=str(error))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_option(parser)
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if re.search(options.only, case.name)]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda c: check(c, options.graphcost, Path(folder)), cases))

    for case, outcome in zip(cases, outcomes, strict=True):
        if outcome.fault:
            print(f"FAIL {case.name}: {outcome.fault}")
    unclaimed = Counter(outcome.unclaimed_op for outcome in outcomes if outcome.unclaimed_op)
    faults = sum(bool(outcome.fault) for outcome in outcomes)
    claimed = len(cases) - unclaimed.total()
    print(
        f"onnx {onnx.__version__}: {claimed - faults} of {claimed} claimed cases pass, "
        f"{sum(outcome.bounded for outcome in outcomes)} of them by an upper bound"
    )
    listed = ", ".join(f"{op} ({count})" for op, count in sorted(unclaimed.items()))
    print(f"not claimed, {unclaimed.total()} cases: {listed}")
    return 1 if faults or not claimed else 0


if __name__ == "__main__":
    sys.exit(main())
