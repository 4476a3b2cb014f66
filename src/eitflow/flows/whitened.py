"""A flow that learns only the non-Gaussian part of the posterior.

A head gives N(μ, (UᵀU)⁻¹) for each frame, trained by its likelihood. The flow matches the residual
z₁ = U(x − μ) along zₜ = cos φ z₀ + sin φ z₁, which leaves a standard normal invariant. The angle is
φ = (π/2)(1 − (1 − t)ʷ), where w is the recipe's `warp`.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from eitflow.flows.attention import SetEncoder
from eitflow.flows.control_variate import ControlVariate
from eitflow.flows.coupling import CouplingStack
from eitflow.flows.dual import State
from eitflow.flows.flow import Flow
from eitflow.flows.gaussian import ConditionalGaussian, GaussianHead
from eitflow.flows.networks import ContextEncoder, VelocityNetwork
from eitflow.flows.rk4 import MIDPOINT_WEIGHT, integrate_rk4
from eitflow.runtime.arrays import Indices
from eitflow.schemas.recipes import WhitenedSpec

_STUDENT_BATCH_FRACTION = 0.25
"""The student's targets have no noise, so a part of each batch is enough."""


class WhitenedFlow(Flow):
    """`swap` is a permutation P that leaves the posterior unchanged, and so doubles its modes.

    The head is then trained on N(x) + N(Px), and the flow on x with probability
    r(x) = N(x) / (N(x) + N(Px)), or else on Px. Both therefore learn a single mode.
    """

    def __init__(
        self,
        spec: WhitenedSpec,
        feature_count: int,
        dimension: int,
        swap: Indices | None = None,
        set_encoder: SetEncoder | None = None,
    ) -> None:
        super().__init__()
        self.dimension = dimension
        self.step_count = spec.steps
        self.is_single_pass = spec.single_pass
        self.time_exponent = spec.warp
        self.set_encoder = set_encoder
        width = spec.encoder_width
        self.encoder = ContextEncoder(feature_count, width, spec.encoder_blocks)
        self.head = GaussianHead(feature_count, width, dimension, full=spec.head == "full")
        self.couplings = CouplingStack(spec.bends, dimension, width, spec.bend_width)
        self.velocity = VelocityNetwork(dimension, width, spec.velocity_width, spec.velocity_blocks)
        self.student = None
        if spec.student_width:
            self.student = VelocityNetwork(
                dimension, width, spec.student_width, spec.velocity_blocks
            )
        self.swap = None if swap is None else nn.Buffer(torch.tensor(swap), persistent=False)

    def compute_loss(self, features: Tensor, x: Tensor, gradients: Tensor | None = None) -> Tensor:
        """`gradients` of the log posterior at `x` keep the optimum, and reduce the loss's noise."""
        context, gaussian = self._encode_features(features)
        residuals = self._compute_residuals(x, context, gaussian)
        log_densities = -0.5 * residuals.square().sum(dim=2)
        log_likelihoods = log_densities.logsumexp(dim=1) + gaussian.log_scale.sum(dim=1)
        head_loss = -log_likelihoods.mean() / x.shape[1]

        is_unswapped = torch.rand_like(x[:, :1]) < log_densities.softmax(dim=1)[:, :1]
        z1 = torch.where(is_unswapped, residuals[:, 0], residuals[:, -1]).detach()
        variate = None
        if gradients is not None:
            variate = ControlVariate.fit(gaussian.whiten_gradient(gradients).detach())
            head_loss = head_loss + variate.compute_head_term(residuals[:, 0], gaussian.log_scale)
        matching_loss = self._compute_matching_loss(z1, context, variate)
        return head_loss + matching_loss + self._compute_student_loss(context.detach())

    def _compute_matching_loss(
        self, z1: Tensor, context: Tensor, variate: ControlVariate | None
    ) -> Tensor:
        # Train only at the times that RK4 evaluates, to save the small network's capacity.
        t = torch.randint_like(z1[:, :1], 1, 2 * self.step_count) / (2 * self.step_count)
        # Antithetic pairs (z₀, −z₀) cancel most of the variance of the gradient.
        z0 = torch.randn_like(z1)
        z0 = torch.stack([z0, -z0])
        angle = math.pi / 2 * (1 - (1 - t) ** self.time_exponent)
        cos, sin = angle.cos(), angle.sin()
        velocity: Tensor = self.velocity(cos * z0 + sin * z1, t, context)
        target = cos * z1 - sin * z0
        if variate:
            target = target + variate.compute_velocity_term(z0, cos, sin)
        return (velocity * (2 / math.pi) - target).square().mean()

    def _compute_student_loss(self, context: Tensor) -> Tensor | float:
        if self.student is None:
            return 0.0
        context = context[: math.ceil(_STUDENT_BATCH_FRACTION * len(context))]
        noise = torch.randn(2, len(context), self.dimension, device=context.device)
        with torch.no_grad():
            target = self._sample_residuals(noise, context)
        return (_apply_student(self.student, noise, context) - target).square().mean()

    def transport(self, features: Tensor, noise: State) -> State:
        context, gaussian = self._encode_features(features)
        z = self._integrate_velocity(noise, context)
        return self.couplings.inverse(gaussian.unwhiten(z), context)

    def sample(self, features: Tensor, noise: Tensor) -> Tensor:
        context, gaussian = self._encode_features(features)
        if self.student is None:
            z = self._sample_residuals(noise, context)
        else:
            z = _apply_student(self.student, noise, context)
        return self.couplings.inverse(gaussian.unwhiten(z), context)

    def _sample_residuals(self, noise: Tensor, context: Tensor) -> Tensor:
        if self.is_single_pass:
            return noise + self._compute_velocity(context, noise, 0.5) * MIDPOINT_WEIGHT
        return self._integrate_velocity(noise, context)

    def _integrate_velocity(self, noise: State, context: Tensor) -> State:
        def compute_velocity(z: State, t: float) -> State:
            return self._compute_velocity(context, z, t)

        return integrate_rk4(compute_velocity, noise, self.step_count, zero_at_endpoints=True)

    def _compute_velocity(self, context: Tensor, z: State, t: float) -> State:
        velocity = self.velocity.forward(z, context.new_full((1, 1), t), context)
        w = self.time_exponent
        return velocity if w == 1 else velocity * (w * (1 - t) ** (w - 1))

    def compute_log_fold_probability(self, features: Tensor, x: Tensor) -> Tensor:
        if self.swap is None:
            return super().compute_log_fold_probability(features, x)
        residuals = self._compute_residuals(x, *self._encode_features(features))
        unswapped, swapped = residuals.square().sum(dim=2).T
        return -functional.softplus((unswapped - swapped) / 2)

    def get_hidden_weights(self) -> list[Tensor]:
        velocities = [self.velocity] if self.student is None else [self.velocity, self.student]
        blocks, layers = [*self.encoder.blocks], []
        for network in velocities:
            blocks += network.blocks
            layers += [network.context, network.modulation]
        layers += [
            layer for coupling in self.couplings for layer in (coupling.context, coupling.hidden)
        ]
        layers += [layer for block in blocks for layer in (block.inner, block.outer)]
        set_weights = [] if self.set_encoder is None else self.set_encoder.get_hidden_weights()
        return [layer.weight for layer in layers] + set_weights

    def _encode_features(self, features: Tensor) -> tuple[Tensor, ConditionalGaussian]:
        if self.set_encoder is not None:
            features = self.set_encoder(features)
        context = self.encoder(features)
        return context, self.head(features, context)

    def _compute_residuals(
        self, x: Tensor, context: Tensor, gaussian: ConditionalGaussian
    ) -> Tensor:
        """Return the residuals of `x` and, with a swap, of Px: (sample, 1 | 2, dimension)."""
        variants = x[None] if self.swap is None else torch.stack([x, x[:, self.swap]])
        return gaussian.whiten(self.couplings.forward(variants, context).transpose(0, 1))


def _apply_student(student: VelocityNetwork, noise: Tensor, context: Tensor) -> Tensor:
    return noise + student.forward(noise, context.new_full((1, 1), 0.5), context)
