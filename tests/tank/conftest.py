import numpy as np
import pytest

import eitflow
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow_training.tasks.tank.prior import TankPriorSamples
from eitflow_training.tasks.tank.simulation import SimulatedTank
from testing.datasets import Kit4Dataset


@pytest.fixture(scope="session")
def tank32():
    return eitflow.load("tank32")


@pytest.fixture(scope="session")
def kit4(get_dataset_path):
    return Kit4Dataset(get_dataset_path("kit4"))


@pytest.fixture(scope="session")
def simulate_frame():
    """Simulate (center, radius, sign) disks in a 16-electrode tank that differs from the model's.

    Centers are x + iy, with electrode 1 on the positive x axis and counter-clockwise numbering.
    """
    tank = SimulatedTank(build_disk_mesh(16, coverage=0.35, refinement=2), contact_impedance=0.02)
    circle = np.exp(2j * np.pi * np.arange(48) / 48)

    def simulate_readings(rig, *disks):
        if not disks:
            return rig.compute_readings(tank.empty_transfer)
        outlines = np.array(
            [[center + radius * circle for center, radius, _ in disks]], np.complex64
        )
        contrasts = np.array([[4 * sign for *_, sign in disks]], np.float32)
        samples = TankPriorSamples(outlines, contrasts)
        return rig.compute_readings(tank.simulate_samples(samples, np.random.default_rng(0))[0][0])

    return simulate_readings
