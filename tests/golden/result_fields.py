"""Reading Python results through their documented attributes only."""

from collections.abc import Mapping

import numpy as np

INTERVAL = "median low high"
WARNING = "code message electrodes"
SHARED_FIELDS = {
    "radius": "value percentile",
    "warnings": WARNING,
    "model": "name hash",
    "timing_ms": None,
    "refinement": "method forward_solves ess r_hat converged acceptance tv_bounds kl_bounds "
    "pareto_k",
    **dict.fromkeys(["mean", "std", "samples"]),
}
BREATH_FIELDS = {
    **dict.fromkeys(["start", "peak", "tidal_image", "tidal_low", "tidal_high"]),
    **dict.fromkeys(["tidal_change", "shares", "centre_of_ventilation"], INTERVAL),
    **dict.fromkeys(["global_inhomogeneity", "period_frames", "rate"], INTERVAL),
    "warnings": WARNING,
}
RESULT_FIELDS = {
    **SHARED_FIELDS,
    **dict.fromkeys(["quantity", "median", "sample_images", "seq", "time"]),
    **dict.fromkeys(["inclusion_probability", "conductive_probability", "resistive_probability"]),
    "area": INTERVAL,
    "signals": INTERVAL,
    "breath": BREATH_FIELDS,
    "layout": "electrodes first_electrode_deg clockwise outline positions electrode_width sides",
}
PROBLEM_RESULT_FIELDS = {
    **SHARED_FIELDS,
    **dict.fromkeys(["parameters", "quantiles", "observation", "design"]),
    "predictive": INTERVAL,
    "solution": {"axes": None, "quantities": INTERVAL},
}


def get_fields(value, fields):
    """Return the attributes of `value` as nested dictionaries, without those that are None.

    `fields` is a string of attribute names, or maps each name to the `fields` of that attribute.
    It applies to each item of a list or a dictionary.
    """
    if fields is None or isinstance(value, np.ndarray):
        return value
    if isinstance(value, Mapping):
        return {key: get_fields(item, fields) for key, item in value.items()}
    if isinstance(value, list):
        return [get_fields(item, fields) for item in value]
    if isinstance(fields, str):
        fields = dict.fromkeys(fields.split())
    attributes = {name: getattr(value, name) for name in fields}
    return {
        name: get_fields(attribute, fields[name])
        for name, attribute in attributes.items()
        if attribute is not None
    }
