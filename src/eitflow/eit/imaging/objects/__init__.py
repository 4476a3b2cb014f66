"""Detect objects in posterior samples of an image of any dimension."""

from eitflow.eit.imaging.objects.finder import OBJECT_SAMPLE_COUNT, ObjectFinder

__all__ = ["OBJECT_SAMPLE_COUNT", "ObjectFinder"]
