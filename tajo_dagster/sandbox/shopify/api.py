"""Shopify's HTTP surface: tokens, versions and the GraphQL endpoint."""

import math
import re
import secrets
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

import graphql as gql
import msgspec

from ..wire import Reply, Request, json_reply
from .bulk import BulkOperations
from .compiler import Plan, compile_plan, parse
from .context import Context
from .cost import Bucket
from .errors import QueryError, error_entry
from .schema import schema
from .shop import Shop

GRAPHQL_PATH = re.compile(r"/admin/api/(\d{4}-(?:01|04|07|10))/graphql\.json")
DOWNLOAD_PATH = re.compile(r"/bulk/(\d+)\.jsonl")
OPERATION_NAME = re.compile(r"\b(?:query|mutation)\s+(\w+)")


class Call(msgspec.Struct, rename="camel"):
    query: str
    variables: dict[str, Any] | None = None
    operation_name: str | None = None


class ShopifyApi:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._bucket = Bucket(shop)
        self._bulk = BulkOperations(shop)

    def describe(self, request: Request) -> None:
        if GRAPHQL_PATH.fullmatch(request.path):
            with suppress(msgspec.DecodeError):
                call = msgspec.json.decode(request.body, type=Call)
                named = OPERATION_NAME.search(call.query)
                request.operation = call.operation_name or (named[1] if named else None)
                request.graphql = f"{call.query}\n{msgspec.json.encode(call.variables).decode()}"

    def handle(self, request: Request) -> Reply:
        with self._shop.lock:
            if request.method == "GET" and (match := DOWNLOAD_PATH.fullmatch(request.path)):
                return self._bulk.download(request, int(match[1]))
            if (request.method, request.path) == ("POST", "/admin/oauth/access_token"):
                return self._issue_token(request)
            if request.method == "POST" and (match := GRAPHQL_PATH.fullmatch(request.path)):
                reply = self._graphql(request)
                version = max(match[1], self._shop.quirks.oldest_version)
                reply.headers["X-Shopify-API-Version"] = version
                return reply
            return json_reply(404, {"errors": "Not Found"})

    def _issue_token(self, request: Request) -> Reply:
        shop = self._shop
        try:
            if "json" in request.headers.get("content-type", ""):
                form = msgspec.json.decode(request.body, type=dict[str, str])
            else:
                form = dict(parse_qsl(request.body.decode()))
        except ValueError:
            return json_reply(400, {"error": "invalid_request"})
        if form.get("grant_type") != "client_credentials":
            return json_reply(400, {"error": "unsupported_grant_type"})
        given = (form.get("client_id"), form.get("client_secret"))
        if given != (shop.client_id, shop.client_secret):
            return json_reply(400, {"error": "invalid_client"})
        token, lifetime = f"sandbox-issued-{secrets.token_hex(16)}", shop.quirks.token_lifetime
        shop.issued_tokens[token] = shop.clock.time() + lifetime
        scope = ",".join(sorted(shop.scopes))
        return json_reply(200, {"access_token": token, "scope": scope, "expires_in": lifetime})

    def _graphql(self, request: Request) -> Reply:
        shop = self._shop
        token = request.headers.get("x-shopify-access-token", "")
        expiry = math.inf if token == shop.access_token else shop.issued_tokens.get(token, 0)
        if expiry <= shop.clock.time():
            return json_reply(401, {"errors": "[API] Invalid API key or access token"})
        try:
            call = msgspec.json.decode(request.body, type=Call)
        except msgspec.DecodeError:
            return json_reply(400, {"errors": {"query": "Required parameter missing or invalid"}})

        cost: dict[str, Any] = {"requestedQueryCost": 0, "actualQueryCost": None}
        content: dict[str, Any] = {}
        extensions: dict[str, Any] = {"cost": cost}
        throttled = False
        try:
            plan, variables = self._prepare(call)
            context = Context(shop, self._bulk, plan.arguments(variables), request.read_fault)
            self._execute(plan, context, content, cost, request.graphql_error)
            if context.searches and request.headers.get("shopify-search-query-debug") == "1":
                extensions["search"] = context.searches
        except gql.GraphQLError as error:
            content["errors"] = [error.formatted]
        except QueryError as error:
            content["errors"], throttled = [error.entry], error.code == "THROTTLED"
        cost["throttleStatus"] = self._bucket.status()
        reply = json_reply(200, content | {"extensions": extensions})
        reply.throttled = throttled
        return reply

    def _prepare(self, call: Call) -> tuple[Plan, dict[str, Any]]:
        document, errors = parse(call.query)
        if errors:
            raise QueryError(errors[0].message)
        operation = gql.get_operation_ast(document, call.operation_name)
        definitions = operation.variable_definitions if operation else ()
        variables = gql.get_variable_values(schema(), definitions, call.variables or {})
        if isinstance(variables, list):
            raise QueryError(variables[0].message, "INVALID_VARIABLE")
        switches = tuple(item for item in variables.items() if isinstance(item[1], bool))
        plan = compile_plan(call.query, call.operation_name, switches, self._shop.granted)
        return plan, variables

    def _execute(
        self,
        plan: Plan,
        context: Context,
        content: dict[str, Any],
        cost: dict[str, Any],
        injected: tuple[str, bool] | None,
    ) -> None:
        quirks = self._shop.quirks
        asked = {one["slot"]: one["first"] for one in context.arguments if one.get("first")}
        by_id = {
            one["slot"]: len(one["ids"])
            for one in context.arguments
            if "ids" in one and quirks.nodes_cost_per_id
        }
        requested = cost["requestedQueryCost"] = plan.cost.total(asked | by_id)
        if requested > quirks.max_query_cost:
            raise QueryError(
                f"Query cost is {requested}, which exceeds the single query max cost limit.",
                "MAX_COST_EXCEEDED",
                cost=requested,
                maxCost=quirks.max_query_cost,
            )
        if requested > self._bucket.available():
            raise QueryError("Throttled", "THROTTLED")
        if injected:
            code, runs = injected
            if not runs:
                raise QueryError("Injected error.", code)
            context.errors.append(error_entry("Injected error.", code))
        content["data"] = None  # what remains if a required field fails
        content["data"] = plan.render(None, context)
        if context.errors:
            content["errors"] = context.errors
        cost["actualQueryCost"] = plan.cost.total(context.returned | by_id)
        self._bucket.spend(cost["actualQueryCost"])
