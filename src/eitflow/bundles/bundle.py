"""A bundle directory, whose files are verified against the manifest when they are read."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import safetensors.numpy

from eitflow.bundles.manifest import Manifest
from eitflow.runtime.arrays import Arrays
from eitflow.runtime.errors import BundleError
from eitflow.runtime.files import write_atomically

MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
CONSTANTS = "constants.safetensors"
SAMPLER = "sampler.onnx"
DENSITY = "density.onnx"
BATCH = "batch.onnx"
PROGRAM = "program.onnx"


def compute_digest(content: bytes) -> str:
    """Return the SHA-256 digest of `content` in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Bundle:
    """A model's files. `pipeline.catalog.open_bundle` opens an existing one."""

    directory: Path
    manifest: Manifest

    def read(self, name: str) -> bytes:
        """Return the content of the file `name`. Raise BundleError if its digest differs."""
        path = self.directory / name
        content = path.read_bytes() if path.is_file() else None
        if content is None or compute_digest(content) != self.manifest.files.get(name):
            raise BundleError(
                f"{path} is missing or does not match its manifest; copy or train the bundle again"
            )
        return content

    def load_constants(self) -> Arrays:
        """Return the arrays fitted to the simulations: bases, scales and quantiles."""
        return (
            safetensors.numpy.load(self.read(CONSTANTS)) if self.manifest.recipe.is_trained else {}
        )

    def with_file(self, name: str, content: bytes) -> Self:
        """Write `content` to the file `name`, and return the bundle with its digest recorded."""
        files = {**self.manifest.files, name: compute_digest(content)}
        bundle = replace(self, manifest=self.manifest.model_copy(update={"files": files}))
        (self.directory / name).write_bytes(content)
        bundle.write_manifest()
        return bundle

    def write_manifest(self) -> None:
        """Write `manifest` to the bundle's directory."""
        text = self.manifest.model_dump_json(indent=2) + "\n"
        with write_atomically(self.directory / MANIFEST) as path:
            path.write_bytes(text.encode())
