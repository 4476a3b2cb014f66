"""The base class of conditional flows: the interface that training and export use."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from eitflow.flows.dual import State

_CPU_SUPPORTS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()

# The names under which bundles and checkpoints store the weights of these module attributes.
_STORED_NAMES = {
    "input_layer": "enter",
    "output_layer": "leave",
    "qkv_projection": "ask",
    "output_projection": "answer",
    "set_encoder": "reader",
    "couplings": "bends",
}
_ATTRIBUTE_NAMES = {stored: attribute for attribute, stored in _STORED_NAMES.items()}


class Flow(nn.Module, ABC):
    """A posterior q(x | y), as a map from standard normal noise. `features` summarize y."""

    dimension: int

    def __init__(self) -> None:
        super().__init__()
        self.register_state_dict_post_hook(_rename_to_stored_keys)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_rename_from_stored_keys)  # type: ignore[no-untyped-call]

    @abstractmethod
    def compute_loss(self, features: Tensor, x: Tensor) -> Tensor:
        """Return the scalar loss of `features`, (example, feature), and `x`, (example, latent)."""

    @abstractmethod
    def transport(self, features: Tensor, noise: State) -> State:
        """Map `noise`, (sample, dimension), to samples given `features`, (1, feature)."""

    def sample(self, features: Tensor, noise: Tensor) -> Tensor:
        """Do as `transport`, or approximate it by a faster map that need not be invertible."""
        return self.transport(features, noise)

    def compute_log_fold_probability(self, features: Tensor, x: Tensor) -> Tensor:
        """Return log r(`x`), (sample,). A flow that folds a symmetry models posterior × r(x)."""
        return x[:, 0] * 0

    @abstractmethod
    def get_hidden_weights(self) -> list[Tensor]:
        """Return the weight matrices between hidden layers, which suit the Muon optimizer."""


def supports_bfloat16(tensor: Tensor) -> bool:
    """Return whether the device of `tensor` multiplies bfloat16 natively."""
    return tensor.is_cuda or _CPU_SUPPORTS_BFLOAT16


def autocast_bfloat16(tensor: Tensor) -> torch.autocast:
    """Run hidden layers in bfloat16 during training, if that is faster on `tensor`'s device."""
    enabled = supports_bfloat16(tensor) and torch.is_grad_enabled()
    return torch.autocast(tensor.device.type, torch.bfloat16, enabled=enabled)


def to_stored_key(attribute_path: str) -> str:
    """Return the key in a weights file of a flow's parameter, such as "head.skip.weight"."""
    return _rename_key(attribute_path, _STORED_NAMES)


def _rename_to_stored_keys(_: Flow, state: dict[str, Tensor], prefix: str, *__: Any) -> None:
    _rename_keys(state, prefix, _STORED_NAMES)


def _rename_from_stored_keys(_: Flow, state: dict[str, Tensor], prefix: str, *__: Any) -> None:
    _rename_keys(state, prefix, _ATTRIBUTE_NAMES)


def _rename_keys(state: dict[str, Tensor], prefix: str, names: dict[str, str]) -> None:
    for key in [key for key in state if key.startswith(prefix)]:
        state[prefix + _rename_key(key.removeprefix(prefix), names)] = state.pop(key)


def _rename_key(key: str, names: dict[str, str]) -> str:
    return ".".join(names.get(part, part) for part in key.split("."))
