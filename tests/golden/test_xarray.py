"""Names of the variables, dimensions, attributes and groups of `to_xarray` and `to_arviz`."""

import pytest

SAMPLING = {"samples": 20, "grid": 8, "include": ["samples", "sample_images"]}
REFINEMENT = {"method": "imh", "proposals": 200, "max_seconds": 120}


def create_result(name, model, inputs):
    if name == "star":
        return model.refine(inputs["benchmark"][0], **SAMPLING, **REFINEMENT)
    if name == "tank16":
        reference, voltages = inputs["kit4"]
        return model.posterior(voltages, reference=reference, rig="kit4", **SAMPLING)
    if name == "lungs16":
        results = model.results(inputs["chest"][:29], rig="eidors", rate=4, **SAMPLING)
        return [result for result in results if result.breath][-1]
    return model.refine(**model.example, samples=20, **REFINEMENT)


def describe_dataset(dataset):
    return {
        "variables": {name: list(variable.dims) for name, variable in dataset.data_vars.items()},
        "sizes": dict(dataset.sizes),
        "coordinates": {name: coordinate.values for name, coordinate in dataset.coords.items()},
        "attributes": dict(dataset.attrs),
    }


@pytest.mark.parametrize("name", ["star", "tank16", "lungs16", "seir", "darcy"])
def test_names(name, load_model, inputs, assert_released):
    result = create_result(name, load_model(name), inputs)
    groups = result.to_arviz().children
    description = {
        "xarray": describe_dataset(result.to_xarray()),
        "arviz": {group: describe_dataset(node.to_dataset()) for group, node in groups.items()},
    }
    assert_released(description, type_only=["attributes"])
