"""Every node of the shipped graphs can run on a GPU provider."""

import onnx
import pytest

from eitflow.bundles.bundle import PROGRAM
from eitflow.inference.engines.onnx_sessions import freeze_graph
from eitflow.pipeline.catalog import Catalog

# From docs/operators.md of onnx/onnx-tensorrt, for TensorRT 10.15. Check it before adding one.
TENSORRT_OPERATORS = """
    Abs Add And Cast CastLike Clip Concat Constant ConstantOfShape Cos Div Equal Exp Expand Gather
    GatherND Gemm Greater Identity LayerNormalization Less MatMul Max Min Mod Mul Neg Pow Range
    Reciprocal ReduceMean ReduceSum Relu Reshape ScatterElements Shape Sigmoid Sin Slice Softmax
    Softplus Split Sqrt Squeeze Sub Transpose Unsqueeze Where
"""
GRAPHS = [
    pytest.param(bundle, name, id=f"{bundle.manifest.name}-{name}")
    for bundle in Catalog().trained_bundles
    for name in bundle.manifest.files
    if name.endswith(".onnx") and name != PROGRAM
]


@pytest.mark.parametrize(("bundle", "name"), GRAPHS)
def test_graph_has_only_tensorrt_operators(bundle, name):
    model = onnx.load_from_string(bundle.read(name))
    assert {node.op_type for node in model.graph.node} <= set(TENSORRT_OPERATORS.split())
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 18)]


@pytest.mark.parametrize(("bundle", "name"), GRAPHS)
def test_graph_embeds_no_weights(bundle, name):
    initializers = onnx.load_from_string(bundle.read(name)).graph.initializer
    assert not [item.name for item in initializers if item.raw_data and "weight" in item.name]


@pytest.mark.parametrize(("bundle", "name"), GRAPHS)
def test_frozen_graph_has_fixed_shapes_and_no_integer_arithmetic(bundle, name):
    """ONNX Runtime runs integer arithmetic on the CPU, which a CUDA graph cannot include."""
    graph = onnx.shape_inference.infer_shapes(
        onnx.load_from_string(freeze_graph(bundle, name))
    ).graph
    computed = {name for node in graph.node for name in node.output}
    tensors = {info.name: info.type.tensor_type for info in [*graph.value_info, *graph.output]}
    assert {node.op_type for node in graph.node} <= set(TENSORRT_OPERATORS.split())
    for name in computed:
        assert tensors[name].elem_type in (onnx.TensorProto.FLOAT, onnx.TensorProto.BOOL)
        assert all(axis.HasField("dim_value") for axis in tensors[name].shape.dim)
