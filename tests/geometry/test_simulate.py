"""The public forward model, and the solvers behind it."""

import re

import numpy as np
import pytest

import eitflow
from eitflow import InputError
from eitflow.eit.forward import create_solver, solve_fields
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.numerics.network import CholeskySolver, NetworkSolver
from eitflow.rigs.protocols import build_ring_rig
from testing.processes import ROOT

RIG = build_ring_rig("adjacent", 8)
ALL_READINGS = build_ring_rig("all", 8, driven="present")
CYLINDER = {"radius": 5, "height": 6, "unit": "cm", "electrode_width": 2, "mesh_refinement": 0.6}
END_TO_END = {"drive": [[1e-3, -1e-3, 0, 0]], "measure": [[1, -1, 0, 0]]}


def add_object(points):
    return np.where(np.linalg.norm(points[:, :2] - [0.4, 0.3], axis=1) < 0.3, 0.2, 1.0)


@pytest.mark.parametrize(
    "body",
    [
        {
            "box": [10, 4, 3],
            "electrode_height": 3,
            "positions": [[5, 0, 0], [-5, 0, 0], [0, 0, 1.5], [0, 0, -1.5]],
        },
        {
            "outline": [[0, 0], [10, 0], [10, 4], [0, 4]],
            "depth": 3,
            "positions": [[0, 2], [10, 2], [5, 0], [5, 4]],
        },
    ],
    ids=["3D", "2D"],
)
def test_bar_between_two_plates_obeys_ohms_law(body):
    # The side electrodes are all but insulated, so that they do not shunt the current.
    body, contacts = body | {"unit": "cm", "electrode_width": 4}, [2e-3, 1e-3, 1e4, 1e4]
    (voltage,) = eitflow.simulate(body, END_TO_END, 0.5, contact_impedance=contacts)
    assert voltage == pytest.approx(1e-3 * (0.1 / 0.5 + 3e-3) / (0.04 * 0.03), rel=1e-5)


def test_readings_converge_as_the_mesh_is_refined():
    disk = {"radius": 1, "electrode_width": 0.3}
    coarse, medium, fine = (
        eitflow.simulate(disk | {"mesh_refinement": r}, RIG, lambda p: np.exp(p[:, 0]))
        for r in (0.5, 1, 3)
    )
    coarse_error, medium_error = (
        np.abs(readings / fine - 1).max() for readings in (coarse, medium)
    )
    assert medium_error < min(coarse_error / 2, 0.005)


@pytest.mark.parametrize("body", ["disk", CYLINDER], ids=["2D", "3D"])
@pytest.mark.parametrize("background", [1e-3, 50])
def test_batched_solver_matches_the_cholesky_solver(body, background):
    simulator = eitflow.create_simulator(body, ALL_READINGS)
    batch = background * np.random.default_rng(0).lognormal(size=(2, 35, len(simulator.cells)))
    readings = simulator.compute_readings(batch)
    assert readings.shape == (2, 35, 64)
    np.testing.assert_allclose(readings[1, -2:], simulator.compute_readings(batch[1, -2:]), 1e-3)


def test_solver_is_chosen_by_size():
    small, large = build_disk_mesh(8, refinement=0.5), build_disk_mesh(8, refinement=3.2)
    assert isinstance(create_solver(small).network_solver, NetworkSolver)
    assert isinstance(create_solver(small, sample_count=1).network_solver, CholeskySolver)
    assert isinstance(create_solver(large).network_solver, CholeskySolver)


@pytest.mark.parametrize("body", ["disk", CYLINDER], ids=["2D", "3D"])
def test_jacobian_matches_central_differences(body):
    simulator, rng = eitflow.create_simulator(body, ALL_READINGS), np.random.default_rng(0)
    conductivity = 0.2 * rng.lognormal(size=len(simulator.cells))
    step = 1e-4 * conductivity * rng.standard_normal(len(conductivity))
    above, below = simulator.compute_readings([conductivity + step, conductivity - step])
    actual = simulator.compute_jacobian(conductivity) @ step
    np.testing.assert_allclose(actual, (above - below) / 2, rtol=1e-4)


def test_contact_jacobian_matches_central_differences():
    mesh, rng = build_disk_mesh(8, refinement=0.5), np.random.default_rng(0)
    contacts, step = 0.05 * rng.lognormal(size=8), 1e-4 * rng.standard_normal(8)
    above, below = (solve_fields(mesh, 2.0, contacts * np.exp(s)).transfer for s in (step, -step))
    actual = solve_fields(mesh, 2.0, contacts).compute_contact_jacobian(ALL_READINGS) @ step
    np.testing.assert_allclose(actual, ALL_READINGS.compute_readings(above - below) / 2, rtol=1e-4)


@pytest.mark.parametrize("body", ["disk", {"radius": 1, "electrode_width": 0.2}])
def test_tank_model_finds_a_simulated_object_in_the_rig_orientation(body):
    empty, frame = (eitflow.simulate(body, "eidors", sigma) for sigma in (1, add_object))
    (found,) = eitflow.load("tank16").posterior(frame, reference=empty, rig="eidors").objects
    assert found.kind == "resistive"
    assert [axis.median for axis in found.centroid.values()] == pytest.approx([0.4, 0.3], abs=0.06)


def test_image_gives_the_readings_of_its_function():
    axis = np.linspace(-1, 1, 201)
    x, y = np.meshgrid(axis, axis[::-1])
    image = np.where(np.hypot(x, y) < 0.99, np.exp(x + 2 * y), np.nan)
    expected = eitflow.simulate("disk", RIG, lambda points: np.exp(points @ [1, 2]))
    np.testing.assert_allclose(eitflow.simulate("disk", RIG, [image, image])[1], expected, 0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"conductivity": 0}, "positive and finite"),
        ({"conductivity": np.nan}, "positive and finite"),
        ({"conductivity": 1j}, "real numbers"),
        ({"conductivity": np.ones(7)}, r"has shape \(7,\)"),
        ({"contact_impedance": [1, 2]}, "1 or 8 values"),
        ({"body": "bowl"}, "expected the path of a recipe"),
        ({"body": CYLINDER | {"electrodes": 6}}, "`rig` has 8 electrodes, but `body` has 6"),
        ({"body": CYLINDER | {"hieght": 6}}, "unknown field 'hieght'"),
        ({"rig": {"protocol": "adjacnet", "electrodes": 8}}, "protocol"),
    ],
)
def test_invalid_argument_is_refused_with_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        eitflow.simulate(**{"body": "disk", "rig": RIG} | arguments)


def test_documented_example_runs():
    page = (ROOT / "docs/simulation.md").read_text()
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], names)
    assert names["frames"].shape == (10, 208)
    # Scaling the conductivity scales the readings inversely, but for the contacts (1%).
    np.testing.assert_allclose(-0.2 * names["jacobian"].sum(axis=1), names["reference"], rtol=0.02)
