"""Trained models on disk: the only contract between training and serving."""

from eitflow.bundles.bundle import Bundle
from eitflow.bundles.manifest import Manifest

__all__ = ["Bundle", "Manifest"]
