"""Translates a stored program to the kernel's instructions, and allocates its memory."""

from itertools import count
from typing import NamedTuple

import numpy as np

from eitflow.inference.engines.program.kernel import Opcode
from eitflow.inference.engines.program.matrices import MatrixTable
from eitflow.inference.engines.program.steps import SampleProgram
from eitflow.numerics.int16_products import count_words, pad_row_count

_LINEAR_OPCODES = (Opcode.CONSTANT_LINEAR, Opcode.LINEAR)
_Row = tuple[int, ...]


class _Instruction(NamedTuple):
    """An instruction before memory is allocated. Instruction i computes value i + 1."""

    opcode: Opcode
    width: int
    inputs: tuple[int, ...]
    offset: int = 0


class AssembledProgram:
    """The instructions of `program`, and the sizes of the buffers that they access.

    A row of instructions is the opcode, width, destination, source, operand and word count.
    Products of constant matrices with the noise are the same for every frame, so they are memoized.
    """

    def __init__(self, program: SampleProgram) -> None:
        self.constant_matrices, self.frame_matrices = MatrixTable(), MatrixTable()
        instructions = _insert_quantization(program)
        self._widths = [program.dimension, *(item.width for item in instructions)]
        slot_size = pad_row_count(max(self._widths))
        self._addresses = [slot * slot_size for slot in _allocate_slots(instructions)]
        self.vector_count = max(self._addresses) + slot_size
        self.parameter_count = self.memo_size = 0

        plain: list[_Row] = []
        storing: list[_Row] = []
        loading: list[_Row] = []
        for index, item in enumerate(instructions):
            row = self._encode_instruction(item, self._addresses[index + 1])
            plain.append(row)
            producer = instructions[item.inputs[0] - 1]
            if item.opcode == Opcode.CONSTANT_LINEAR and producer.inputs == (0,):
                memo_fields = (item.width, row[2], row[2], self.memo_size, 0)
                storing += [row, (Opcode.STORE, *memo_fields)]
                loading.append((Opcode.LOAD, *memo_fields))
                self.memo_size += item.width
            else:
                storing.append(row)
                loading.append(row)
        self.instructions = np.array(plain, np.int64)
        self.storing_instructions = np.array(storing, np.int64)
        """These also fill the memo."""
        self.loading_instructions = np.array(loading, np.int64)
        """These read the memo, which must have been filled for the same noise."""

    def _encode_instruction(self, instruction: _Instruction, destination: int) -> _Row:
        opcode, width, inputs, operand = instruction
        input_width = self._widths[inputs[0]]
        if opcode in _LINEAR_OPCODES:
            table = self.frame_matrices if opcode == Opcode.LINEAR else self.constant_matrices
            operand = table.locate_matrix(operand, width, input_width)
        elif opcode == Opcode.ADD:
            operand = self._addresses[inputs[1]]
        elif opcode in (Opcode.SCALE, Opcode.SHIFT):
            self.parameter_count = max(self.parameter_count, operand + width)
        source = self._addresses[inputs[0]]
        return opcode, width, destination, source, operand, count_words(input_width)


def _insert_quantization(program: SampleProgram) -> list[_Instruction]:
    """Quantize each input of a linear step once, before its first use."""
    instructions: list[_Instruction] = []
    values, widths = [0], [program.dimension, *(step.width for step in program.steps)]
    quantized_values: dict[int, int] = {}
    for step in program.steps:
        inputs, source = tuple(values[index] for index in step.inputs), step.inputs[0]
        opcode = Opcode[step.operation.upper()]
        if opcode in _LINEAR_OPCODES:
            if source not in quantized_values:
                instructions.append(_Instruction(Opcode.QUANTIZE, widths[source], inputs))
                quantized_values[source] = len(instructions)
            inputs = (quantized_values[source],)
        instructions.append(_Instruction(opcode, step.width, inputs, step.offset))
        values.append(len(instructions))
    return instructions


def _allocate_slots(instructions: list[_Instruction]) -> list[int]:
    """Return the slot of each value. Reusing the slot that was freed last keeps it in the cache."""
    last_uses = {value: index for index, item in enumerate(instructions) for value in item.inputs}
    new_slots = count(1)
    slots: list[int] = [0]
    free_slots: list[int] = []
    for index, (opcode, _, inputs, _) in enumerate(instructions):
        freed = [slots[value] for value in set(inputs) if last_uses[value] == index]
        is_elementwise = opcode not in (*_LINEAR_OPCODES, Opcode.QUANTIZE)
        candidates = freed if is_elementwise and freed else free_slots
        slots.append(candidates.pop() if candidates else next(new_slots))
        free_slots += freed
    return slots
