"""The 16-bit kernel computes the same map as the float32 graph."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import eitflow
from eitflow.bundles.bundle import PROGRAM, SAMPLER
from eitflow.inference.engines.cpu import CpuEngine
from eitflow.inference.engines.program import engine
from eitflow.inference.engines.program.engine import ProgramEngine, open_cpu_engine
from eitflow.pipeline.catalog import Catalog, open_bundle
from eitflow_training import export

BUNDLES = {bundle.manifest.name: bundle for bundle in Catalog().trained_bundles}


def generate_inputs(bundle, sample_count):
    rng, manifest = np.random.default_rng(0), bundle.manifest
    noise = rng.standard_normal((sample_count, manifest.dimension), np.float32)
    return 0.5 * rng.standard_normal(manifest.features), noise


def copy_bundle(name, directory):
    return open_bundle(shutil.copytree(BUNDLES[name].directory, directory / name))


def remove_program(bundle):
    files = {name: digest for name, digest in bundle.manifest.files.items() if name != PROGRAM}
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"files": files}))


@pytest.mark.parametrize("name", BUNDLES)
def test_samples_match_float32(name):
    inputs = generate_inputs(BUNDLES[name], 203)
    expected = CpuEngine(BUNDLES[name]).sample(*inputs)
    errors = (ProgramEngine(BUNDLES[name]).sample(*inputs) - expected) / expected.std(axis=0)
    assert np.abs(errors).max() < 5e-3


def test_a_sample_does_not_depend_on_the_others():
    star = ProgramEngine(BUNDLES["star"])
    features, noise = generate_inputs(BUNDLES["star"], 50)
    expected = star.sample(features, noise[41:42])
    noise[40], noise[42] = 1e4, np.nan
    np.testing.assert_array_equal(star.sample(features, noise)[41:42], expected)


def test_memoized_products_follow_the_noise():
    star = ProgramEngine(BUNDLES["star"])
    features, noise = generate_inputs(BUNDLES["star"], 4100)  # too many to memoize
    expected, head = star.sample(features, noise), noise[:40].copy()
    star.sample(-features, head)
    np.testing.assert_array_equal(star.sample(features, head), expected[:40])
    head[:] = noise[40:80]
    np.testing.assert_array_equal(star.sample(features, head), expected[40:80])


@pytest.mark.parametrize(
    ("has_program", "feature", "expected"),
    [(True, "+avx2", ProgramEngine), (True, "+neon", CpuEngine), (False, "+avx2", CpuEngine)],
)
def test_the_kernel_needs_a_program_and_avx2(has_program, feature, expected, monkeypatch):
    monkeypatch.setattr(engine, "CPU_FEATURES", {feature})
    bundle = BUNDLES["elliptic"] if has_program else remove_program(BUNDLES["elliptic"])
    assert type(open_cpu_engine(bundle)) is expected


def test_a_program_that_exceeds_its_operands_is_rejected(tmp_path):
    bundle = copy_bundle("elliptic", tmp_path)
    graph = bundle.read(PROGRAM).replace(b'"width":48', b'"width":98')
    with pytest.raises(eitflow.BundleError, match="export the bundle again"):
        ProgramEngine(bundle.with_file(PROGRAM, graph))


@pytest.mark.parametrize(("tolerance", "has_program"), [(0.01, True), (1e-9, False)])
def test_export_keeps_only_an_accurate_program(tolerance, has_program, monkeypatch, tmp_path):
    monkeypatch.setattr(export, "PROGRAM_TOLERANCE", tolerance)
    bundle = remove_program(copy_bundle("elliptic", tmp_path))
    export._add_program(bundle, 2, *generate_inputs(bundle, 40))
    files = open_bundle(bundle.directory).manifest.files
    assert SAMPLER in files
    assert (PROGRAM in files) == (bundle.directory / PROGRAM).exists() == has_program
