from functools import cache

import pytest

import eitflow


@pytest.fixture(scope="session")
def load_model():
    return cache(eitflow.load)


@pytest.fixture(params=["elliptic", "diffusion", "lotka-volterra", "nonlinear", "seir", "darcy"])
def model(request, load_model):
    return load_model(request.param)
