"""Exports a torch module without its weights, and leaves it as it was."""

import contextlib
import dataclasses
import io
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.export import Dim, ExportedProgram
from torch.utils import _pytree as pytree

from graphcost.errors import ExportError

# torch.export takes a size of 0 or 1 to be fixed.
SMALLEST_OPEN_SIZE = 2

NARROW_TYPES = {
    **dict.fromkeys(["bf16", "bfloat16"], torch.bfloat16),
    **dict.fromkeys(["f16", "fp16", "float16", "half"], torch.float16),
}

# Attributes of Hugging Face's modules and configurations with which they do not export.
SWITCHED_OFF = ("use_cache", "gradient_checkpointing")


@dataclasses.dataclass(frozen=True)
class Export:
    name: str
    archive: bytes
    dims: dict[str, int]  # The example's sizes.
    frozen: list[str]
    checkpointed: bool


@dataclasses.dataclass(frozen=True)
class _Axis:
    """An axis of an example input that is worth leaving open."""

    leaf: int
    index: int
    size: int


class _NeverDrops:
    """Layer drop branches on `draw < rate`, even at a rate of 0. This rate ignores the draw."""

    def __gt__(self, draw: object) -> bool:
        return False


def export(model: object, inputs: object, *, training: bool, dtype: str = "") -> Export:
    if isinstance(model, ExportedProgram):
        return Export("program", _save(model, {}), {}, _frozen(model), checkpointed=False)
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"a model is a path or a torch module, not {type(model).__name__}")
    if inputs is None:
        raise TypeError("a torch module needs example inputs: a tensor, a tuple or a dict")
    while isinstance(inner := _wrapped(model), torch.nn.Module):
        model = inner
    # Casts such as x.float() leave no mark unless the module is traced in the type that it runs in.
    if narrow := NARROW_TYPES.get(dtype.lower()):
        with contextlib.suppress(ExportError):
            return _export(model, inputs, training, narrow)
    return _export(model, inputs, training, None)


def _wrapped(module: torch.nn.Module) -> object:
    """The module inside torch.compile's or a data-parallel wrapper."""
    parallel = torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel
    return module.module if isinstance(module, parallel) else getattr(module, "_orig_mod", None)


def _export(
    module: torch.nn.Module, inputs: object, training: bool, dtype: torch.dtype | None
) -> Export:
    checkpointed = any(getattr(m, "gradient_checkpointing", False) for m in module.modules())
    leaves, structure = pytree.tree_flatten(_arguments(inputs))
    leaves = [_stand_in(x, dtype) if isinstance(x, torch.Tensor) else x for x in leaves]
    with _exportable(module, training, dtype), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program, symbols = _trace_open(module, leaves, structure)
        names = _name(symbols)
        return Export(
            name=type(module).__name__,
            archive=_save(program, {symbol: names[axis] for axis, symbol in symbols.items()}),
            dims={name: axis.size for axis, name in names.items()},
            frozen=_frozen(program),
            checkpointed=checkpointed,
        )


def _stand_in(tensor: torch.Tensor, dtype: torch.dtype | None) -> torch.Tensor:
    converts = dtype is not None and tensor.dtype in (torch.float32, *NARROW_TYPES.values())
    empty = torch.empty(tensor.shape, dtype=dtype if converts else tensor.dtype, device="meta")
    is_parameter = isinstance(tensor, torch.nn.Parameter)
    return torch.nn.Parameter(empty, tensor.requires_grad) if is_parameter else empty


def _arguments(inputs: object) -> tuple[tuple[object, ...], dict[str, object]]:
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    if isinstance(inputs, tuple | list):
        return tuple(inputs), {}
    return (inputs,), {}


@contextlib.contextmanager
def _exportable(
    module: torch.nn.Module, training: bool, dtype: torch.dtype | None
) -> Iterator[None]:
    stand_ins: dict[int, torch.Tensor] = {}  # Tied weights get the same one.

    def for_tracing(name: str, value: object) -> object:
        if isinstance(value, torch.Tensor):
            return stand_ins.setdefault(id(value), _stand_in(value, dtype))
        if name in SWITCHED_OFF and value is True:
            return False
        if name == "layerdrop" and isinstance(value, float | int):
            return _NeverDrops()
        return training if name == "training" else value

    tables: dict[int, dict[str, Any]] = {}  # Modules share a configuration.
    for part in module.modules():
        settings = getattr(getattr(part, "config", None), "__dict__", {})
        tables |= {id(t): t for t in (part._parameters, part._buffers, vars(part), settings)}
    with contextlib.ExitStack() as undo:
        for table in tables.values():
            for name, value in table.items():
                if (replacement := for_tracing(name, value)) is not value:
                    undo.callback(table.__setitem__, name, value)
                    table[name] = replacement
        undo.enter_context(module.register_forward_hook(_results))
        yield


def _results(module: torch.nn.Module, _: object, output: object) -> tuple[torch.Tensor, ...]:
    """A plain tuple, since torch.export refuses other classes. Training needs only the loss."""
    if dataclasses.is_dataclass(output) and not isinstance(output, Mapping):
        output = vars(output)
    if module.training and isinstance(output, Mapping) and output.get("loss") is not None:
        output = output["loss"]
    return tuple(leaf for leaf in pytree.tree_leaves(output) if isinstance(leaf, torch.Tensor))


def _open_axes(leaves: list[Any]) -> list[_Axis]:
    """The batch, and what may be a sequence. Tracing fixes those that the weights decide."""
    tensors = {i: t for i, t in enumerate(leaves) if isinstance(t, torch.Tensor) and t.dim() > 0}
    batch = next((len(tensor) for tensor in tensors.values()), 0)
    axes = []
    for leaf, tensor in tensors.items():
        if len(tensor) == batch:
            axes.append(_Axis(leaf, 0, batch))
        if tensor.dim() in (2, 3) and (tensor.shape[1] > 1 or not tensor.is_floating_point()):
            axes.append(_Axis(leaf, 1, tensor.shape[1]))
    return axes


def _trace_open(
    module: torch.nn.Module, leaves: list[Any], structure: pytree.TreeSpec
) -> tuple[ExportedProgram, dict[_Axis, str]]:
    """The program, and the symbol of each axis that stayed open."""
    axes = _open_axes(leaves)
    # A module that cannot take other sizes is traced at the example's, where a fault recurs.
    with contextlib.suppress(ExportError):
        program = _trace(module, leaves, structure, axes)
        symbols = _symbols(program, axes)
        if all(axis in symbols or axis.size >= SMALLEST_OPEN_SIZE for axis in axes):
            return program, symbols
    return _trace(module, leaves, structure, []), {}


def _trace(
    module: torch.nn.Module, leaves: list[Any], structure: pytree.TreeSpec, axes: list[_Axis]
) -> ExportedProgram:
    examples = list(leaves)
    shapes = torch.export.ShapesCollection()
    for leaf, tensor in enumerate(leaves):
        if not isinstance(tensor, torch.Tensor):
            continue
        opened = {axis.index: Dim.AUTO for axis in axes if axis.leaf == leaf}
        sizes = [
            max(size, SMALLEST_OPEN_SIZE) if index in opened else size
            for index, size in enumerate(tensor.shape)
        ]
        examples[leaf] = torch.empty(sizes, dtype=tensor.dtype, device="meta")
        shapes[examples[leaf]] = opened
    args, kwargs = pytree.tree_unflatten(examples, structure)
    try:
        with torch.device("meta"), torch.enable_grad():
            return torch.export.export(module, args, kwargs, dynamic_shapes=shapes, strict=False)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ExportError(f"torch.export cannot trace {type(module).__name__}: {cause}") from error


def _symbols(program: ExportedProgram, axes: list[_Axis]) -> dict[_Axis, str]:
    specs = program.graph_signature.input_specs
    placeholders = program.graph.find_nodes(op="placeholder")
    inputs = [
        node.meta.get("val")
        for node, spec in zip(placeholders, specs, strict=True)
        if spec.kind == torch.export.graph_signature.InputKind.USER_INPUT
    ]
    sizes = {axis: str(inputs[axis.leaf].shape[axis.index]) for axis in axes}
    return {axis: size for axis, size in sizes.items() if size.isidentifier()}


def _name(symbols: dict[_Axis, str]) -> dict[_Axis, str]:
    """Sequences of one length in the example share a name: `seq`, then `seq2` and so on."""
    by_symbol = {symbol: "batch" for axis, symbol in symbols.items() if axis.index == 0}
    by_length: dict[int, str] = {}
    for axis, symbol in symbols.items():
        if symbol not in by_symbol:
            unused = f"seq{len(by_length) + 1}" if by_length else "seq"
            by_symbol[symbol] = by_length.setdefault(axis.size, unused)
    return {axis: by_symbol[symbol] for axis, symbol in symbols.items()}


def _save(program: ExportedProgram, names: dict[str, str]) -> bytes:
    """An archive of the graph alone, with its symbols renamed."""
    whole, lean = io.BytesIO(), io.BytesIO()
    torch.export.save(program, whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(lean, "w", zipfile.ZIP_DEFLATED) as out:
        entry = next(name for name in source.namelist() if name.endswith("models/model.json"))
        text = source.read(entry).decode()
        for symbol, name in names.items():
            text = text.replace(f"Symbol('{symbol}'", f"Symbol('{name}'")
        out.writestr(entry, text)
    return lean.getvalue()


def _frozen(program: ExportedProgram) -> list[str]:
    """Of the parameters that the program reads."""
    read = {node.name for node in program.graph.find_nodes(op="placeholder") if node.users}
    return [
        name
        for placeholder, name in program.graph_signature.inputs_to_parameters.items()
        if placeholder in read and not program.state_dict[name].requires_grad
    ]
