"""Changes to the bundled ONNX networks that make them faster. They are made in memory, as a network loads."""

from collections.abc import Iterable, Iterator

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

_RUNTIME_DOMAIN = "com.microsoft"
# With fewer channels than this on a side, rounding the input costs what the int8 product saves.
_LEAST_CHANNELS = 96


def allow_any_height(recogniser: ModelProto) -> None:
    """It was exported for one height, at which its last pooling happens to cover all rows."""

    def pooling_all_rows(node: NodeProto) -> Iterator[NodeProto]:
        [source], [target] = node.input, node.output
        yield helper.make_node("ReduceMean", [source], [f"{target}.row"], axes=[2])
        yield helper.make_node(
            "AveragePool", [f"{target}.row"], [target], kernel_shape=[1, 2], strides=[1, 2]
        )

    graph = recogniser.graph
    graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    del graph.value_info[:]
    _set_nodes(graph, (pooling_all_rows(n) if n.op_type == "AveragePool" else [n] for n in graph.node))


def round_to_int8(network: ModelProto) -> None:
    """Its large matrix products and pointwise convolutions, which take most of its time."""
    graph = network.graph
    weights = {weight.name: weight for weight in graph.initializer}

    def rounded(node: NodeProto) -> Iterable[NodeProto]:
        weight = weights.get(node.input[1]) if node.op_type in ("Conv", "MatMul") else None
        if weight is None or len(node.input) > 2 or not _is_large_product(weight):
            return [node]
        source, [target], matrix = node.input[0], node.output, numpy_helper.to_array(weight)
        if node.op_type == "MatMul":
            return [_int8_product(graph, matrix, source, target)]
        # ONNX Runtime cancels the turns between neighbouring products.
        return [
            helper.make_node("Transpose", [source], [f"{target}.rows"], perm=[0, 2, 3, 1]),
            _int8_product(graph, matrix[:, :, 0, 0].T, f"{target}.rows", f"{target}.product"),
            helper.make_node("Transpose", [f"{target}.product"], [target], perm=[0, 3, 1, 2]),
        ]

    _set_nodes(graph, map(rounded, graph.node))
    network.opset_import.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))


def _is_large_product(weight: TensorProto) -> bool:
    return min(weight.dims[:2]) >= _LEAST_CHANNELS and weight.dims[2:] in ([], [1, 1])


def _int8_product(graph: GraphProto, matrix: np.ndarray, source: str, target: str) -> NodeProto:
    """`matrix` is [inputs, outputs]."""
    # Without VNNI, a processor adds the products of two neighbours in 16 bits, which must not overflow.
    largest = np.abs(np.vstack([matrix, matrix[::2] + matrix[1::2]])).max(0)
    scale = np.maximum(largest, 1e-12) / 127
    constants = {f"{target}.weight": (matrix / scale).round().astype(np.int8), f"{target}.scale": scale}
    graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in constants.items())
    return helper.make_node("DynamicQuantizeMatMul", [source, *constants], [target], domain=_RUNTIME_DOMAIN)


def _set_nodes(graph: GraphProto, replacements: Iterable[Iterable[NodeProto]]) -> None:
    nodes = [node for replacement in replacements for node in replacement]
    del graph.node[:]
    graph.node.extend(nodes)
