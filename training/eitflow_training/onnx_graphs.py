"""Conversion of a flow to ONNX graphs that read their weights from the safetensors file."""

import logging
import warnings
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import onnx
import onnx_ir
import onnx_ir.passes.common as passes
import orjson
import torch
from onnx import TensorProto, helper
from onnxscript import opset18
from torch import Tensor

from eitflow.bundles.bundle import WEIGHTS
from eitflow.flows.flow import to_stored_key
from eitflow.flows.graphs import BatchGraph, SamplerGraph

OPSET = 18


def to_onnx(module: SamplerGraph, features: Tensor, noise: Tensor, weights: bytes) -> bytes:
    """Trace `module` on `features` and `noise`, and return the serialized graph.

    `weights` is the content of the safetensors file that will be stored next to the graph.
    """
    # The batch graph has a static shape: only a GPU runs it, and vmap cannot export a dynamic one.
    dynamic_shapes = (
        None if isinstance(module, BatchGraph) else {"features": None, "noise": {0: "draw"}}
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore", category=FutureWarning):
        program: Any = torch.onnx.export(
            module.eval(),
            (features, noise),
            output_names=module.output_names,
            dynamic_shapes=dynamic_shapes,
            opset_version=OPSET,
            custom_translation_table={
                torch.ops.aten.split.Tensor: _translate_split,
                torch.ops.aten.split_with_sizes.default: _translate_split_with_sizes,
            },
            optimize=False,  # constant folding would copy the weights into the graph
            verbose=False,
        )
    _replace_cast_like(program.model.graph)
    onnx_ir.passes.Sequential(
        passes.RemoveUnusedNodesPass(),
        passes.CommonSubexpressionEliminationPass(),
        passes.ClearMetadataAndDocStringPass(),  # the metadata contains local source paths
    )(program.model)
    model: onnx.ModelProto = program.model_proto
    _replace_weights_with_references(model.graph, weights)
    return bytes(model.SerializeToString())


def _translate_split(self: Any, split_size: int, dim: int = 0) -> list[Any]:
    return _translate_split_with_sizes(self, [split_size] * -(-self.shape[dim] // split_size), dim)


def _translate_split_with_sizes(self: Any, split_sizes: Sequence[int], dim: int = 0) -> list[Any]:
    """Emit Slice nodes. The default emits a sequence, which TensorRT and CUDA graphs lack."""
    bounds = pairwise(accumulate(split_sizes, initial=0))
    slice_op: Any = opset18.Slice
    return [slice_op(self, [start], [stop], [dim]) for start, stop in bounds]


def _replace_cast_like(graph: onnx_ir.Graph) -> None:
    """Replace CastLike with Cast, as ONNX Runtime does not fold constants through CastLike."""
    for node in graph:
        if node.op_type == "CastLike" and (like := node.inputs[1]):
            onnx_ir.convenience.get_const_tensor(like, propagate_shape_type=True)
            if like.dtype:
                node.op_type = "Cast"
                node.attributes.add(onnx_ir.AttrInt64("to", like.dtype))
                node.resize_inputs(1)


def _replace_weights_with_references(graph: onnx.GraphProto, weights: bytes) -> None:
    """Reference each weight as external float16 data, which is cast to float32 once, on loading."""
    data_offset = 8 + int.from_bytes(weights[:8], "little")
    header = orjson.loads(weights[8:data_offset])
    del graph.value_info[:]
    for tensor in graph.initializer:
        if entry := header.get(to_stored_key(tensor.name.removeprefix("flow."))):
            half_name = f"{tensor.name}.half"
            graph.node.insert(
                0, helper.make_node("Cast", [half_name], [tensor.name], to=TensorProto.FLOAT)
            )
            begin, end = entry["data_offsets"]
            onnx.external_data_helper.set_external_data(
                tensor, WEIGHTS, data_offset + begin, end - begin
            )
            tensor.name, tensor.data_type = half_name, TensorProto.FLOAT16
            tensor.ClearField("raw_data")
