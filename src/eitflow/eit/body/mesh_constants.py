"""A meshed body in a bundle's constants, so that serving needs neither the mesher nor the file."""

import numpy as np

from eitflow.eit.body.meshed_body import MeshedBody
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.runtime.arrays import Arrays


def serialize_body(body: MeshedBody) -> Arrays:
    mesh = body.mesh
    return {
        "nodes": mesh.nodes,
        "cells": mesh.cells.astype(np.int32),
        "electrode_facets": np.concatenate(mesh.electrode_facets).astype(np.int32),
        "facet_counts": np.array([len(facets) for facets in mesh.electrode_facets]),
        "bounding_cube": np.append(body.center, body.radius),
    }


def deserialize_body(spec: BodySpec, constants: Arrays) -> MeshedBody:
    facets = np.split(constants["electrode_facets"], np.cumsum(constants["facet_counts"])[:-1])
    mesh = ElectrodeMesh(constants["nodes"], constants["cells"], tuple(facets))
    cube = constants["bounding_cube"]
    return MeshedBody(spec, mesh, cube[:-1], float(cube[-1]))
