"""The OpenAPI schema. Routes parse their own bodies to support msgpack, so declare them here."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from eitflow.schemas import wire
from eitflow_service.gateway.access_control import is_public_path
from eitflow_service.gateway.schemas import Problem
from eitflow_service.gateway.serialization import JSON_MEDIA_TYPE, PROBLEM_MEDIA_TYPE

EXAMPLE_FRAME = wire.from_json(Path(__file__).with_name("example_frame.json").read_bytes())
"""Two circular inclusions, simulated on the benchmark rig."""

_REF_TEMPLATE = "#/components/schemas/{model}"
_ERROR_DESCRIPTIONS = {
    401: "The API key is missing or incorrect.",
    403: "The Host or Origin header is not allowed.",
    404: "There is no such model or stream.",
    409: "The seq skips ahead; `expected` is the one to send.",
    413: "The body is too large.",
    422: "The request is invalid.",
    429: "A limit is reached; retry after `Retry-After` seconds.",
    503: "No worker or broker is available; retry after `Retry-After` seconds.",
    507: "The frame cannot be recorded, as when the disk is full.",
}
_body_classes: list[type[BaseModel]] = [Problem]


def declare_body(model_class: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    """Return a route's `openapi_extra` for a body of type `model_class`."""
    _body_classes.append(model_class)
    schema = {"$ref": _REF_TEMPLATE.format(model=model_class.__name__)}
    required = any(field.is_required() for field in model_class.model_fields.values())
    content = {JSON_MEDIA_TYPE: {"schema": schema, "example": example}}
    return {"requestBody": {"required": required, "content": content}}


def declare_errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses` for the given error `statuses`."""
    content = {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": _REF_TEMPLATE.format(model="Problem")}}}
    return {
        status: {"description": _ERROR_DESCRIPTIONS[status], "content": content}
        for status in statuses
    }


def extend_schema(app: FastAPI) -> None:
    """Make `app` add the declared bodies and access control when it first generates its schema."""
    generate_schema = app.openapi

    def get_schema() -> dict[str, Any]:
        if app.openapi_schema is None:
            _add_bodies_and_security(generate_schema())
        return generate_schema()

    app.openapi = get_schema  # type: ignore[method-assign]


def _add_bodies_and_security(schema: dict[str, Any]) -> None:
    _, bodies = models_json_schema(
        [(model_class, "validation") for model_class in _body_classes], ref_template=_REF_TEMPLATE
    )
    schema["components"]["schemas"] |= bodies["$defs"]
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            errors = declare_errors(403) if is_public_path(path) else declare_errors(401, 403)
            operation["responses"] |= {str(status): response for status, response in errors.items()}
            if not is_public_path(path):
                operation["security"] = [{"key": []}, {}]  # The key is optional on loopback.
