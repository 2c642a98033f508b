"""Every shipped graph against what TensorRT 10.3 accepts."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from uie_ros.runtime.bundle import GRAPH, open_bundle, shipped_names
from uie_ros.runtime.engines import build_plan

# From onnx-tensorrt's table of supported operators for 10.1.
SUPPORTED = """Abs Add AveragePool Cast Clip Concat Constant ConstantOfShape Conv ConvTranspose
Div Exp Flatten Floor Gather Gemm Identity LeakyRelu Log MatMul Max Min Mul Neg Pad Pow Reciprocal
ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape Resize Shape Sigmoid Slice
Softplus Split Sqrt Sub Transpose Unsqueeze"""


@pytest.fixture(params=shipped_names())
def bundle(request):
    return open_bundle(request.param)


def test_the_graph_keeps_to_the_strict_rules(bundle):
    model = onnx.shape_inference.infer_shapes(onnx.load(bundle.folder / GRAPH))
    onnx.checker.check_model(model, full_check=True)
    graph = model.graph
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
    values = (*graph.input, *graph.value_info, *graph.output)
    types = {value.name: value.type.tensor_type.elem_type for value in values}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    assert TensorProto.DOUBLE not in types.values()
    edges = {value.name for value in (*graph.input, *graph.output)}
    assert {name for name, kind in types.items() if kind == TensorProto.UINT8} <= edges
    for node in graph.node:
        assert node.op_type in SUPPORTED.split()
        touched = {types.get(name) for name in (*node.input, *node.output)}
        if TensorProto.UINT8 in touched:
            assert (node.op_type, touched) == ("Cast", {TensorProto.UINT8, TensorProto.FLOAT})
        if node.op_type == "Resize":
            options = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            assert options["mode"] in (b"nearest", b"linear")
            assert not options.get("antialias")


def test_every_varying_input_has_a_range_that_holds_the_probe(bundle):
    inputs, _ = bundle.probe()
    for value in onnx.load(bundle.folder / GRAPH).graph.input:
        if any(axis.dim_param for axis in value.type.tensor_type.shape.dim):
            smallest, _, largest = np.array(bundle.shape_ranges[value.name])
            assert (smallest <= inputs[value.name].shape).all()
            assert (largest >= inputs[value.name].shape).all()


def test_tensorrt_rtx_builds_it(bundle):
    assert len(build_plan(pytest.importorskip("tensorrt_rtx"), bundle)) > 1000
