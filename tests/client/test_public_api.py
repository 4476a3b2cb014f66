"""The package as a user's editor, type checker and analysis tools see it."""

import numpy as np
import pytest
import xarray as xr

import eitflow
from eitflow.schemas import options, problem_requests, requests


@pytest.fixture(scope="module")
def result(star, frames):
    return star.posterior(frames[0], samples=50, grid=32, include=["samples", "sample_images"])


@pytest.mark.parametrize(
    ("keywords", "request_class"),
    [
        (options.ImagingOptions, requests.PosteriorRequest),
        (options.ImagingRefineOptions, requests.RefineRequest),
        (options.ProblemOptions, problem_requests.ProblemRequest),
        (options.ProblemRefineOptions, problem_requests.ProblemRefineRequest),
    ],
)
def test_typed_keywords_match_the_optional_request_fields(keywords, request_class):
    fields = request_class.model_fields
    assert keywords.__optional_keys__ == {name for name in fields if not fields[name].is_required()}


def test_public_names_exist_and_errors_share_a_base_class():
    public = [getattr(eitflow, name) for name in dir(eitflow)]
    errors = [
        member for member in public if isinstance(member, type) and issubclass(member, Exception)
    ]
    assert len(errors) > 1
    assert all(issubclass(error, eitflow.EitflowError) for error in errors)


def test_xarray_coordinates_locate_the_inclusions(result):
    """The two disks are at the upper left and the lower right."""
    probability = result.to_xarray().inclusion_probability
    assert probability.sel(x=-0.38, y=0.3, method="nearest") > 0.9
    assert probability.sel(x=-0.38, y=-0.3, method="nearest") < 0.1
    assert result.to_xarray().area.sel(band="high") == result.area.high


def test_refined_result_round_trips_through_netcdf(star, frames, tmp_path):
    dataset = star.refine(frames[0], method="imh", proposals=100, samples=20, grid=8).to_xarray()
    dataset.to_netcdf(tmp_path / "result.nc")
    stored = xr.load_dataset(tmp_path / "result.nc")
    xr.testing.assert_allclose(stored, dataset)
    assert stored.attrs["refinement_method"] == "imh"


def test_arviz_gets_the_samples_as_one_chain(result):
    samples = result.to_arviz()["posterior"]["samples"]
    assert samples.dims == ("chain", "draw", "parameter")
    np.testing.assert_array_equal(samples[0], result.samples)


def test_arviz_without_samples_names_the_include_option(star, frames):
    with pytest.raises(eitflow.InputError, match="include"):
        star.posterior(frames[0], samples=2).to_arviz()


@pytest.mark.parametrize("name", ["elliptic", "seir", "darcy"])
def test_problem_parameters_keep_their_names(name):
    model = eitflow.load(name)
    result = model.posterior(**model.example, samples=20)
    dataset, tree, last = result.to_xarray(), result.to_arviz(), result.parameters[-1]
    np.testing.assert_array_equal(dataset.samples.sel(parameter=last), result.samples[:, -1])
    np.testing.assert_array_equal(dataset.predictive.sel(band="low"), result.predictive.low)
    np.testing.assert_array_equal(tree["posterior"][last][0], result.samples[:, -1])
    np.testing.assert_array_equal(tree["observed_data"]["observation"], result.observation)
