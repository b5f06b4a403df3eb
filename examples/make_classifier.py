"""Writes classifier.onnx: a small residual image classifier, without its weights.

The weights are declared as external data in a file that does not exist. graphcost reads only their
shapes.
"""

from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

STAGE_CHANNELS = [64, 128, 256]
CLASSES = 100


class Network:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def weight(self, name: str, *shape: int) -> str:
        tensor = TensorProto(name=name, dims=shape, data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="classifier.weights")
        self.weights.append(tensor)
        return name

    def node(self, op: str, name: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def conv(self, name: str, x: str, inputs: int, outputs: int, size: int, stride: int) -> str:
        weight = self.weight(f"{name}.weight", outputs, inputs, size, size)
        bias = self.weight(f"{name}.bias", outputs)
        return self.node("Conv", name, x, weight, bias, strides=[stride] * 2, pads=[size // 2] * 4)

    def block(self, name: str, x: str, inputs: int, outputs: int) -> str:
        y = self.conv(f"{name}/conv1", x, inputs, outputs, size=3, stride=2)
        y = self.node("Relu", f"{name}/relu1", y)
        y = self.conv(f"{name}/conv2", y, outputs, outputs, size=3, stride=1)
        shortcut = self.conv(f"{name}/shortcut", x, inputs, outputs, size=1, stride=2)
        return self.node("Relu", f"{name}/relu2", self.node("Add", f"{name}/add", y, shortcut))


def classifier() -> onnx.ModelProto:
    net = Network()
    channels = 32
    x = net.node("Relu", "stem/relu", net.conv("stem/conv", "image", 3, channels, size=3, stride=2))
    for number, outputs in enumerate(STAGE_CHANNELS, start=1):
        x = net.block(f"stage{number}", x, channels, outputs)
        channels = outputs
    x = net.node("Flatten", "head/flatten", net.node("GlobalAveragePool", "head/pool", x))
    weight = net.weight("head.weight", CLASSES, channels)
    net.node("Gemm", "logits", x, weight, net.weight("head.bias", CLASSES), transB=1)

    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 224, 224])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", CLASSES])
    graph = helper.make_graph(net.nodes, "classifier", [image], [logits], net.weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


if __name__ == "__main__":
    Path(__file__).with_name("classifier.onnx").write_bytes(classifier().SerializeToString())
