"""Splits a sampler graph into the work per frame, which stays in ONNX, and a program per sample."""

import numpy as np
import onnx
import onnx_ir
from onnx_ir import Value
from onnx_ir.passes.common import RemoveUnusedNodesPass

from eitflow.inference.engines.program.steps import (
    CONSTANTS,
    PARAMETERS,
    PROGRAM_METADATA_KEY,
    Operation,
    ProgramStep,
    SampleProgram,
)
from eitflow.runtime.errors import BundleError


def extract_program_graph(sampler_graph: bytes, dimension: int) -> bytes:
    """Return the graph from features to the program's operands, with the program as metadata.

    The flow of `sampler_graph` transports the leading `dimension` columns of the noise.
    """
    model = onnx_ir.from_proto(onnx.shape_inference.infer_shapes(sampler_graph, data_prop=True))
    graph = model.graph
    builder = _ProgramBuilder(graph.inputs[0], graph.inputs[1], dimension)
    for node in graph:
        builder.translate_node(node)
    graph.outputs.clear()
    graph.outputs.extend(output.append_to(graph) for output in builder.outputs)
    RemoveUnusedNodesPass()(model)
    graph.inputs.pop()
    program = SampleProgram(dimension=dimension, steps=tuple(builder.steps))
    model.metadata_props[PROGRAM_METADATA_KEY] = program.model_dump_json()
    proto: onnx.ModelProto = onnx_ir.to_proto(model)
    del proto.graph.value_info[:]
    return bytes(proto.SerializeToString())


class _FlatOutput:
    """A graph output that concatenates operands."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._offsets: dict[tuple[Value, int], int] = {}

    def locate_operand(self, operand: Value, size: int) -> int:
        """Return the offset of `operand`, broadcast to `size` values, and add it if it is new."""
        return self._offsets.setdefault((operand, size), sum(n for _, n in self._offsets))

    def append_to(self, graph: onnx_ir.Graph) -> Value:
        tape = onnx_ir.tape.Tape(graph)

        def create_shape(size: int) -> Value:
            return tape.op("Constant", [], {"value": onnx_ir.tensor(np.array([size], np.int64))})

        operands = [
            tape.op("Expand", [tape.op("Reshape", [value, create_shape(-1)]), create_shape(size)])
            for value, size in self._offsets
        ]
        output = tape.op("Concat", operands, {"axis": 0})
        output.name, output.dtype = self._name, onnx_ir.DataType.FLOAT
        return output


class _ProgramBuilder:
    """Translates the nodes that depend on the noise. Their other inputs become operands."""

    def __init__(self, features: Value, noise: Value, dimension: int) -> None:
        self.steps: list[ProgramStep] = []
        self._parameters, self._constants = _FlatOutput(PARAMETERS), _FlatOutput(CONSTANTS)
        self.outputs = self._parameters, self._constants
        self._frame_values = {features}
        self._indices = {noise: 0}
        self._widths = [dimension]

    def translate_node(self, node: onnx_ir.Node) -> None:
        inputs = [value for value in node.inputs if value is not None]
        if inputs and inputs[0] in self._indices:
            self._indices[node.outputs[0]] = self._translate_operator(node, inputs)
        elif self._frame_values.intersection(inputs):
            self._frame_values.update(node.outputs)

    def _translate_operator(self, node: onnx_ir.Node, inputs: list[Value]) -> int:
        """Append the steps of `node`, and return the index of its result."""
        source = self._indices[inputs[0]]
        match node.op_type, inputs[1:]:
            case ("Slice" | "Concat", _):  # These set aside the columns that keep their prior.
                return source
            case ("Gemm", [matrix, *bias]):
                # Shape inference loses only the Gaussian head's matrix, which is square.
                width = _get_last_size(node.outputs[0]) or self._widths[source]
                product = self._append_product(source, matrix, width)
                return self._append_elementwise("shift", product, *bias) if bias else product
            case ("Sigmoid", []):  # SiLU is exported as x × sigmoid(x).
                return self._append_step("silu", (source,), self._widths[source])
            case ("Mul", [gate]) if gate in self._indices:
                return self._indices[gate]
            case ("Add", [term]) if term in self._indices:
                return self._append_step("add", (source, self._indices[term]), self._widths[source])
            case ("Mul", [factor]):
                return self._append_elementwise("scale", source, factor)
            case ("Add", [term]):
                return self._append_elementwise("shift", source, term)
        raise BundleError(f"the CPU engine cannot apply {node.op_type} to samples")

    def _append_product(self, source: int, matrix: Value, width: int) -> int:
        size, producer = width * self._widths[source], matrix.producer()
        if matrix not in self._frame_values:
            offset = self._constants.locate_operand(matrix, size)
            return self._append_step("constant_linear", (source,), width, offset)
        match producer and (producer.op_type, *producer.inputs):
            case ("Mul", Value() as base, Value() as factors) if _get_last_size(factors) == 1:
                # FiLM scales the rows of a constant matrix, which is then quantized only once.
                product = self._append_product(source, base, width)
                return self._append_elementwise("scale", product, factors)
        offset = self._parameters.locate_operand(matrix, size)
        return self._append_step("linear", (source,), width, offset)

    def _append_elementwise(self, operation: Operation, source: int, vector: Value) -> int:
        width = self._widths[source]
        offset = self._parameters.locate_operand(vector, width)
        return self._append_step(operation, (source,), width, offset)

    def _append_step(
        self, operation: Operation, inputs: tuple[int, ...], width: int, offset: int = 0
    ) -> int:
        self.steps.append(
            ProgramStep(operation=operation, inputs=inputs, width=width, offset=offset)
        )
        self._widths.append(width)
        return len(self.steps)


def _get_last_size(value: Value) -> int | None:
    size = value.shape[-1] if value.shape else None
    return size if isinstance(size, int) else None
