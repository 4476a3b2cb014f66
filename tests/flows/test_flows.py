import numpy as np
import pytest
import torch

from eitflow.flows.dual import Dual
from eitflow.flows.gaussian import invert_unit_triangular
from eitflow.flows.plain import PlainFlow
from eitflow.flows.rk4 import integrate_rk4
from eitflow.flows.whitened import WhitenedFlow
from eitflow.schemas.recipes import PlainSpec, WhitenedSpec

SMALL_NETWORK = {"encoder_width": 16, "encoder_blocks": 1, "velocity_width": 16, "bend_width": 8}
SWAP = np.arange(6) ^ 1
SPECS = {
    "full": WhitenedSpec(**SMALL_NETWORK, bends=(2, 4), steps=2),
    "diagonal": WhitenedSpec(**SMALL_NETWORK, head="diagonal"),
    "warped": WhitenedSpec(**SMALL_NETWORK, steps=3, warp=2.5),
    "plain": PlainSpec(kind="plain", width=16, layers=2, steps=3),
}


def build_flow(spec, feature_count, dimension, swap):
    if isinstance(spec, PlainSpec):
        return PlainFlow(spec, feature_count, dimension)
    return WhitenedFlow(spec, feature_count, dimension, swap)


def create_random_flow(spec):
    torch.manual_seed(0)
    flow = build_flow(spec, feature_count=3, dimension=6, swap=SWAP).double()
    for parameter in flow.parameters():
        torch.nn.init.normal_(parameter, std=0.25)
    return flow, torch.randn(1, 3).double(), torch.randn(5, 6).double()


def test_rk4_converges_at_fourth_order():
    start, steps = torch.ones(1, dtype=torch.float64), [8, 16, 32]
    solutions = [integrate_rk4(lambda z, t: z * (1 + t), start, count).item() for count in steps]
    errors = np.abs(np.array(solutions) - np.exp(1.5))
    assert -np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("steps", [1, 3])
def test_skipping_zero_endpoint_stages_preserves_the_solution(steps):
    def compute_velocity(z, t):
        return z.square() * np.sin(np.pi * t)

    start = torch.linspace(-1, 1, 5)
    torch.testing.assert_close(
        integrate_rk4(compute_velocity, start, steps, zero_at_endpoints=True),
        integrate_rk4(compute_velocity, start, steps),
    )


@pytest.mark.parametrize("size", [1, 2, 5, 38])
def test_the_triangular_inverse_is_exact(size):
    strict_upper = torch.randn(size, size, generator=torch.manual_seed(size)).double().triu(1)
    identity = torch.eye(size).double()
    torch.testing.assert_close(
        invert_unit_triangular(strict_upper) @ (identity + strict_upper), identity
    )


@pytest.mark.parametrize("kind", SPECS)
def test_the_log_determinant_matches_autograd(kind):
    flow, features, noise = create_random_flow(SPECS[kind])

    x = flow.transport(features, Dual.from_variable(noise))

    full_jacobian = torch.autograd.functional.jacobian(lambda z: flow.transport(features, z), noise)
    jacobians = full_jacobian.diagonal(dim1=0, dim2=2).permute(2, 0, 1)
    torch.testing.assert_close(x.value, flow.transport(features, noise))
    torch.testing.assert_close(x.jacobians, jacobians)
    torch.testing.assert_close(x.jacobians.slogdet().logabsdet, jacobians.slogdet().logabsdet)


def test_fold_probabilities_of_a_sample_and_its_swap_sum_to_one():
    flow, features, x = create_random_flow(SPECS["full"])
    probabilities = (
        flow.compute_log_fold_probability(features, x).exp()
        + flow.compute_log_fold_probability(features, x[:, SWAP]).exp()
    )
    torch.testing.assert_close(probabilities, torch.ones(5).double())


def test_coupling_inverse_inverts_forward():
    flow, features, x = create_random_flow(SPECS["full"])
    context = flow.encoder(features)
    transformed = flow.couplings.forward(x, context)
    assert not torch.allclose(transformed, x)
    torch.testing.assert_close(flow.couplings.inverse(transformed, context), x)


@pytest.mark.parametrize(
    ("kind", "stored_key"), [("full", "bends.0.enter.weight"), ("plain", "leave.bias")]
)
def test_state_dict_round_trips_with_the_stored_keys(kind, stored_key):
    flow, features, noise = create_random_flow(SPECS[kind])
    restored = build_flow(SPECS[kind], feature_count=3, dimension=6, swap=SWAP).double()
    restored.load_state_dict(flow.state_dict())
    assert stored_key in flow.state_dict()
    torch.testing.assert_close(restored.transport(features, noise), flow.transport(features, noise))


@pytest.mark.parametrize("kind", ["full", "plain"])
def test_training_recovers_an_analytic_posterior(kind):
    """y = x + noise of sd 0.5, so x given y has mean 0.8 y and variance 0.2."""
    torch.manual_seed(0)
    spec = (
        WhitenedSpec(**SMALL_NETWORK)
        if kind == "full"
        else PlainSpec(kind="plain", width=32, layers=2)
    )
    flow = build_flow(spec, feature_count=2, dimension=2, swap=None)
    optimizer = torch.optim.Adam(flow.parameters())
    for rate in np.linspace(0.02, 0, 500):
        x = torch.randn(256, 2)
        optimizer.zero_grad()
        flow.compute_loss(x + 0.5 * torch.randn_like(x), x).backward()
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()

    with torch.no_grad():
        samples = flow.transport(torch.tensor([[1.0, -0.5]]), torch.randn(4000, 2))
    assert samples.mean(0).tolist() == pytest.approx([0.8, -0.4], abs=0.07)
    assert samples.var(0).tolist() == pytest.approx([0.2, 0.2], abs=0.05)


def compute_weight_gradients(flow, *batch):
    flow.zero_grad()
    flow.compute_loss(*batch).backward()
    return torch.cat([weight.grad.ravel() for weight in flow.parameters()])


def sample_correlated_posterior(example_count, precision_root):
    """Return features, x and the gradient of log N(x | features, (RᵀR)⁻¹), for the root R."""
    features, z = torch.randn(2, example_count, 2)
    x = features + z @ torch.linalg.inv(precision_root).T
    return features, x, -z @ precision_root


@pytest.mark.parametrize("head", ["full", "diagonal"])
def test_posterior_gradients_do_not_bias_the_loss_gradient(head):
    torch.manual_seed(0)
    spec = WhitenedSpec(**SMALL_NETWORK, head=head)
    flow = build_flow(spec, feature_count=2, dimension=2, swap=None)
    with torch.no_grad():
        for weight in flow.parameters():
            weight += 0.1 * torch.randn_like(weight)
    batch = sample_correlated_posterior(100_000, torch.tensor([[1.3, 0.5], [0.0, 0.9]]))
    expected = compute_weight_gradients(flow, *batch[:2])
    assert (compute_weight_gradients(flow, *batch) - expected).norm() < 0.03 * expected.norm()


def test_posterior_gradients_cancel_the_noise_at_the_optimum():
    torch.manual_seed(0)
    flow = build_flow(WhitenedSpec(**SMALL_NETWORK), feature_count=2, dimension=2, swap=None)
    for weight in [*flow.head.parameters(), flow.velocity.output_layer.weight]:
        torch.nn.init.zeros_(weight)
    torch.nn.init.eye_(flow.head.skip.weight)
    batch = sample_correlated_posterior(1024, torch.eye(2))
    plain_noise = compute_weight_gradients(flow, *batch[:2]).norm()
    assert compute_weight_gradients(flow, *batch).norm() < 0.1 * plain_noise


def test_a_single_pass_approximates_the_step_and_keeps_its_density():
    spec = WhitenedSpec(**SMALL_NETWORK, head="diagonal")
    flow, features, noise = create_random_flow(spec)
    single, *_ = create_random_flow(spec.model_copy(update={"single_pass": True}))
    expected = flow.transport(features, noise)
    torch.testing.assert_close(
        single.transport(features, Dual.from_variable(noise)).value, expected
    )

    def compute_error(factor):
        for network in (flow, single):
            network.velocity.output_layer.weight.data *= factor
        return (single.sample(features, noise) - flow.transport(features, noise)).norm().item()

    assert compute_error(0.1) / compute_error(0.1) == pytest.approx(100, rel=0.1)  # second order


def test_a_student_learns_to_imitate_the_step():
    torch.manual_seed(0)
    flow = WhitenedFlow(WhitenedSpec(**SMALL_NETWORK, student_width=12), 1, 2)
    optimizer, features = torch.optim.Adam(flow.parameters()), torch.zeros(256, 1)
    for rate in np.linspace(0.02, 0, 1000):
        x = torch.randn(256, 2)
        x[:, 1] = 0.5 * x[:, 1] + x[:, 0].square()
        optimizer.zero_grad()
        flow.compute_loss(features, x).backward()
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()

    noise = torch.randn(1000, 2)
    with torch.no_grad():
        expected, samples = flow.transport(features[:1], noise), flow.sample(features[:1], noise)
        flow.student.output_layer.weight.zero_()
        gaussian_samples = flow.sample(features[:1], noise)
    assert (samples - expected).norm() < 0.2 * (gaussian_samples - expected).norm()


def test_a_student_leaves_the_training_of_the_flow_unchanged():
    flow, *_ = create_random_flow(WhitenedSpec(**SMALL_NETWORK, student_width=8))
    batch, gradients = (torch.randn(8, 3), torch.randn(8, 6)), []
    for student in (flow.float().student, None):
        flow.student = student
        torch.manual_seed(0)
        gradients.append(compute_weight_gradients(flow, *batch))
    torch.testing.assert_close(gradients[0][: len(gradients[1])], gradients[1])
