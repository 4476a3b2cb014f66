"""The JSON schema of one problem's request, with that problem's shapes and bounds."""

from typing import Any

from eitflow.problems.request_validation import describe_required_fields
from eitflow.problems.spec import SimulatorSpec
from eitflow.schemas.problem_requests import ProblemRequest

JsonSchema = dict[str, Any]


def build_request_schema(spec: SimulatorSpec, request_class: type[ProblemRequest]) -> JsonSchema:
    """Specialize the JSON schema of `request_class` to the problem `spec`."""
    schema, required = request_class.model_json_schema(), describe_required_fields(spec)
    fields = {
        name: field
        for name, field in schema["properties"].items()
        if name not in ("design", "noise", "boundary")
    }
    fields["observation"] = _build_observation_schema(spec)
    for name, description in required.items():
        fields[name] = {"description": description, **_build_condition_schema(spec, name)}
    return schema | {"properties": fields, "required": ["observation", *required]}


def _build_observation_schema(spec: SimulatorSpec) -> JsonSchema:
    if spec.design or len(spec.observed) > 1:
        return _build_table_schema(spec, _build_row_schema(dict.fromkeys(spec.observed)))
    return _build_table_schema(spec, _build_number_schema(spec.observed[0], None))


def _build_condition_schema(spec: SimulatorSpec, name: str) -> JsonSchema:
    if name == "noise":
        return _build_number_schema(name, spec.noise if isinstance(spec.noise, tuple) else None)
    if name == "design":
        return _build_table_schema(spec, _build_row_schema(dict(spec.design)))
    return _build_row_schema(dict(spec.boundary))


def _build_table_schema(spec: SimulatorSpec, row: JsonSchema) -> JsonSchema:
    min_rows = 1 if spec.design else spec.rows
    return {"type": "array", "items": row, "minItems": min_rows, "maxItems": spec.rows}


def _build_row_schema(columns: dict[str, tuple[float, float] | None]) -> JsonSchema:
    cells = [_build_number_schema(*column) for column in columns.items()]
    return {"type": "array", "prefixItems": cells, "minItems": len(cells), "maxItems": len(cells)}


def _build_number_schema(name: str, bounds: tuple[float, float] | None) -> JsonSchema:
    limits = dict(zip(("minimum", "maximum"), bounds or (), strict=False))
    return {"type": "number", "title": name, **limits}
