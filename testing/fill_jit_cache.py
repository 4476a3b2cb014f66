"""python -m testing.fill_jit_cache

Compiles the shipped models' kernels once, so that concurrent test processes do not each do so.
"""

import eitflow
from eitflow.eit.imaging.objects.finder import warm_up_object_finder
from eitflow.pipeline.catalog import Catalog

if __name__ == "__main__":
    warm_up_object_finder()
    for bundle in Catalog().trained_bundles:
        has_likelihood = bundle.manifest.recipe.problem.has_likelihood
        eitflow.load(bundle.manifest.name, engine="cpu").warm_up(refinement=has_likelihood)
