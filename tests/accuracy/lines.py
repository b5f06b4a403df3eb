"""The lines of the accuracy table: their rows, their targets, and why some miss them."""

from dataclasses import dataclass

from rows import matches

TIMM = "timm-pt113 timm-pt210 timm-pt240 timm-pt291"
HALF_PRODUCTS = {"source": "aiconfigurator aiconfigurator-f8 vidur", "op": "matmul"}
SINGLE_PRODUCTS = {"source": "neusight", "op": "matmul", "not_device": "p4 p100-pcie-16gb"}
TIMM_EAGER = {"source": TIMM, "runtime": "pytorch"}
TIMM_COMPILED = {"source": TIMM, "runtime": "pytorch-compile"}
TRANSFORMERS = {"source": "neusight-models"}
TENSORRT = {"source": "demo-bert art-trt", "runtime": "tensorrt"}
SMALL_BATCHES = {"source": "gpu-benchmark nvidia-convnets"}
PHONE_NETWORKS = {"source": "qed-models"}
MAC_OPS = {"source": "mlx-benchmark mlx-gemm"}


@dataclass(eq=False)
class Line:
    name: str
    target: float | None  # The mean absolute error, in percent.
    selectors: tuple[dict[str, str], ...]
    without_gpu: bool = False  # Scored with the row's whole GPU left out of the fit.
    mode: str = "inference"
    least_close: float = 0  # A second target: the percentage of rows within 10%.
    cause: str = ""  # Shown while the target is missed.

    def select(self, rows):
        return [
            row
            for row in rows
            if row["mode"] == self.mode and any(matches(row, one) for one in self.selectors)
        ]


def line(name, target, *selectors, **more):
    return Line(name, target, selectors, **more)


LINES = [
    line(
        "f16, bf16 and f8 products",
        8,
        HALF_PRODUCTS,
        cause="libraries choose kernels by heuristics, so like shapes differ by up to a factor of "
        "two, most of all under 16 µs. On an H100 the two sources disagree by 13%.",
    ),
    line("f32 products", 11, SINGLE_PRODUCTS),
    line("attention", 12, {"op": "attention"}),
    line(
        "elementwise, norms, softmax",
        7,
        {"source": "neusight", "op": "unary binary layernorm softmax"},
        cause="half of the rows show only the host's floor, which differs by a fifth from one "
        "Python function to another and twofold among the P100's own rows.",
    ),
    line("forward convolution", 20, {"source": "neusight deepbench tinynas", "op": "conv2d"}),
    line("timm models, eager", 8, TIMM_EAGER),
    line(
        "timm models, compiled",
        9,
        TIMM_COMPILED,
        cause="the tables span several releases of the compiler and do not record its "
        "mode, while one set of fusion rules stands for all.",
    ),
    line(
        "transformer inference",
        5,
        TRANSFORMERS,
        cause="the timings include fresh device allocations, which are not modelled, and the "
        "f32 products that dominate them are themselves 8% off.",
    ),
    line(
        "TensorRT models",
        10,
        TENSORRT,
        cause="most rows are BERT, the only transformer timed under TensorRT. A fit without that "
        "family puts it a third too fast on the T4. "
        "Integer networks come out long.",
    ),
    line("small-batch eager models", 18, SMALL_BATCHES),
    line("products on a new NVIDIA GPU", 15, HALF_PRODUCTS, SINGLE_PRODUCTS, without_gpu=True),
    line(
        "models on a new NVIDIA GPU",
        15,
        *(TIMM_EAGER, TIMM_COMPILED, TRANSFORMERS, TENSORRT, SMALL_BATCHES),
        without_gpu=True,
        cause="most GPUs with such rows are the only one timed of their architecture, or were "
        "timed on another host and with other software than the rest of it.",
    ),
    line(
        "networks on Adreno 640",
        4,
        {**PHONE_NETWORKS, "device": "adreno-640"},
        least_close=95,
        cause="the mean is met, but five networks come out 11 to 20% long. Three are small "
        "MobileNets, and without that family few runs are short enough to fix a kernel's floor.",
    ),
    line("networks on Apple A12", 4, {**PHONE_NETWORKS, "device": "apple-a12-4c"}, least_close=95),
    line("networks on Apple A10", 4, {**PHONE_NETWORKS, "device": "apple-a10-6c"}, least_close=95),
    line("kernels on Adreno 640", 12, {"source": "qed-kernels", "device": "adreno-640"}),
    line("kernels on Apple A12", 12, {"source": "qed-kernels", "device": "apple-a12-4c"}),
    line("kernels on Apple A10", 12, {"source": "qed-kernels", "device": "apple-a10-6c"}),
    line(
        "MLX operations",
        18,
        {**MAC_OPS, "runtime": "mlx"},
        cause="the tables span MLX 0.5 to 0.30, whose convolutions differ threefold on like GPUs. "
        "Each of the six convolutions also shows a path that no other does, so a fit without it "
        "cannot learn it.",
    ),
    line(
        "MPS operations",
        18,
        {**MAC_OPS, "runtime": "pytorch-mps"},
        cause="PyTorch's early products and convolutions take up to four times as long as its "
        "recent ones on like GPUs. The profiles follow the recent ones, and most tables are early.",
    ),
    line(
        "networks on a new phone",
        15,
        PHONE_NETWORKS,
        without_gpu=True,
        cause="only three phones are timed, each of another design. The A10 and A12 are predicted "
        "from each other, and differ twofold in fixed costs, cache rate and f16 efficiency. The "
        "Adreno 640 is predicted from defaults that were chosen with it in view.",
    ),
    line(
        "operations on a new M-series GPU",
        20,
        MAC_OPS,
        without_gpu=True,
        cause="the software's release differs from table to table, and a profile cannot know it.",
    ),
    line(
        "timm models, training",
        9,
        {"source": "timm-pt112"},
        mode="training",
        cause="with channels last, some grouped and depthwise gradients take up to 2.7 times as "
        "long as without, and others less. No timings of those kernels alone tell them apart.",
    ),
    line(
        "transformer training",
        5,
        TRANSFORMERS,
        mode="training",
        cause="there are 11 rows, and in two of them the forward pass is too slow for its own "
        "backward pass.",
    ),
    line(
        "ResNet-50 and BERT training",
        12,
        {"source": "lambda"},
        mode="training",
        cause="ResNet-50 comes out long, because the gradients' constants rest mostly on an "
        "older cuDNN on one GPU. The BERT that ran is another implementation than the file's.",
    ),
    line("small-batch training", 18, {"source": "gpu-benchmark"}, mode="training"),
    line("every op", None, {"not_op": "model"}),
    line("every model", None, {"op": "model"}),
    line("every op on a new GPU", None, {"not_op": "model"}, without_gpu=True),
    line("every model on a new GPU", None, {"op": "model"}, without_gpu=True),
]
