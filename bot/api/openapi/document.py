"""`/openapi.json`, from the routes and the models. It is built when it is first asked for."""

import asyncio
from functools import cache
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import core_schema, to_json

import hitl
from bot.api.middleware import MAX_WAIT, STATUSES, raw_json_response
from bot.api.openapi.decorator import operation
from bot.api.parsing import DURATION
from bot.api.response_types import FILTERS, ErrorView
from hitl.shared.constants import Code
from hitl.shared.durations import parse_duration

Json = dict[str, Any]
_ABOUT = (
    "Ask people in Slack before acting. Only a successful claim or redemption of an approval is a yes. "
    "Times are UTC, no GET changes anything, and a field of a body that is null counts as left out."
)
_QUERIES: dict[str, Json] = {
    "wait": {
        "description": f"Seconds to wait until it has ended or may go on; more counts as {MAX_WAIT}.",
        "schema": {"type": "number", "minimum": 0, "default": 0},
    },
    "nonce": {
        "description": "In place of the body's, for a claim that waits.",
        "schema": {"type": "string", "minLength": 1, "maxLength": 500},
    },
    "questions_after": {
        "description": "A caller's wait also ends at an unanswered question with a higher number than this.",
        "schema": {"type": "integer", "minimum": 0, "maximum": 999_999_999, "default": 0},
    },
    "status": {"schema": {"type": "string", "enum": FILTERS, "default": "open"}},
    "name": {
        "description": "The file's name.",
        "required": True,
        "schema": {"type": "string", "minLength": 1},
    },
    "sha256": {"description": "If given, a file with another hash is refused.", "schema": {"type": "string"}},
    "cursor": {"description": "The `next` of the page before.", "schema": {"type": "string"}},
}
_TOKENS = {
    "token": "From `hitl token create`.",
    "redeem": "From `hitl token create --redeem`.",
    "metrics": "The server's HITL_METRICS_TOKEN.",
}
_MEDIA_TYPES = {str: "text/plain", bytes: "*/*"}
_RETRY_AFTER = {"description": "Seconds.", "required": True, "schema": {"type": "integer", "minimum": 1}}


class _Schemas(GenerateJsonSchema):
    """Pydantic cannot see what a validator takes in."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Json:
        if schema["function"]["function"] is parse_duration:
            return TypeAdapter(DURATION).json_schema()
        described = super().function_before_schema(schema)
        # A list with a before-validator also accepts a single string.
        if described.get("type") == "array":
            return {"anyOf": [described, {"type": "string"}]}
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def openapi_route(app: web.Application) -> web.RouteDef:
    built = cache(lambda: to_json(document(app)))

    @operation("This document", dict[str, Any], token=None)
    async def openapi(_: web.Request) -> web.Response:
        return raw_json_response(await asyncio.to_thread(built))

    return web.get("/openapi.json", openapi)


def document(app: web.Application) -> Json:
    routes: list[tuple[str, str, str, operation]] = [
        (route.resource.canonical, route.method.lower(), route.handler.__name__, described)
        for route in app.router.routes()
        if route.resource
        and route.method != "HEAD"
        and (described := getattr(route.handler, "operation", None))
    ]
    answers: list[Any] = [ErrorView, *(each.answer for *_, each in routes)]
    bodies = {each.body for *_, each in routes if each.body}
    mode: JsonSchemaMode = "validation"
    found, definitions = TypeAdapter.json_schemas(
        [(type, mode, TypeAdapter(type)) for type in {*answers, *bodies}],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )
    schemas = {type: schema for (type, _), schema in found.items()}
    for body in bodies:
        _allow_nulls(definitions["$defs"][body.__name__])
    paths: Json = {}
    for path, method, name, each in routes:
        group = path.split("/")[2] if path.startswith("/v1/") else "server"
        described = {"operationId": f"{group}_{name}", "tags": [group], **_operation(each, path, schemas)}
        paths.setdefault(path, {})[method] = described
    tokens = {name: {"type": "http", "scheme": "bearer", "description": of} for name, of in _TOKENS.items()}
    return {
        "openapi": "3.1.0",
        "info": {"title": "hitl", "version": hitl.__version__, "description": _ABOUT},
        "paths": paths,
        "components": {"schemas": definitions["$defs"], "securitySchemes": tokens},
    }


def _allow_nulls(body: Json) -> None:
    null = {"type": "null"}
    for name, field in body["properties"].items():
        if name not in body.get("required", ()) and null not in field.get("anyOf", ()):
            beside = {key: field.pop(key) for key in ("default", "description") if key in field}
            body["properties"][name] = {"anyOf": [*field.get("anyOf", [field]), null], **beside}


def _operation(each: operation, path: str, schemas: dict[Any, Json]) -> Json:
    has_id = "{id}" in path
    errors = {*each.errors, 500}
    if each.token in ("token", "redeem"):
        errors |= {401, 403, 422, 429, 503}
    if each.body:
        errors |= {403, 404, 409, 413}
    if has_id:
        errors |= {404}
    content = {_MEDIA_TYPES.get(each.answer, "application/json"): {"schema": schemas[each.answer]}}
    answers = {"200": "Nothing new was made.", "201": "Made."} if each.creates else {"200": "Done."}
    id: Json = {"name": "id", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
    parameters: list[Json] = [id] if has_id else []
    if "{number}" in path:
        parameters.append(id | {"name": "number", "schema": {"type": "integer", "minimum": 1}})
    parameters += [{"name": name, "in": "query", **_QUERIES[name]} for name in each.query]
    described: Json = {
        "summary": each.summary,
        "security": [{each.token: []}] if 401 in errors else [],
        "parameters": parameters,
        "responses": {
            status: {"description": description, "content": content}
            for status, description in answers.items()
        }
        | {str(status): _error(status, schemas[ErrorView]) for status in sorted(errors)},
    }
    if each.takes_a_file:
        file = {"schema": {"type": "string", "format": "binary"}}
        described["requestBody"] = {"content": {"application/octet-stream": file}}
    if each.body:
        described["requestBody"] = {
            "required": any(field.is_required() for field in each.body.model_fields.values()),
            "content": {"application/json": {"schema": schemas[each.body]}},
        }
    return described


def _error(status: int, schema: Json) -> Json:
    codes = " or ".join(f"`{code}`" for code in Code if STATUSES[code] == status)
    described = {"description": f"The code is {codes}.", "content": {"application/json": {"schema": schema}}}
    return described | {"headers": {"Retry-After": _RETRY_AFTER}} if status == 429 else described
