"""Turns a GraphQL selection into Python functions, once per query.

Only the schema's own expressions and generated names enter the source; aliases and arguments
travel as data.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any

import graphql as gql
import msgspec

from .cost import Cost
from .errors import QueryError
from .schema import FIELD_NEEDS, TYPE_NEEDS, expression, schema

Render = Callable[..., Any]
Fields = dict[str, list[gql.FieldNode]]


@dataclass
class Lines:
    """A connection in a bulk query: each of its nodes is a line of the export."""

    page: Render  # (parent, context)
    render: Render  # (node, context, parent's GID)
    children: list["Lines"]


@dataclass
class Plan:
    render: Render  # (None, context)
    cost: Cost
    slots: list[tuple[gql.GraphQLField, gql.FieldNode]]
    lines: list[Lines] = field(default_factory=list)
    root_fields: int = 0

    def arguments(self, variables: dict[str, Any]) -> list[dict[str, Any]]:
        return [
            gql.get_argument_values(definition, node, variables) | {"slot": slot}
            for slot, (definition, node) in enumerate(self.slots)
        ]


@lru_cache(maxsize=256)
def parse(text: str) -> tuple[gql.DocumentNode, list[gql.GraphQLError]]:
    document = gql.parse(text, max_tokens=20_000)
    return document, gql.validate(schema(), document)


@lru_cache(maxsize=256)
def compile_plan(
    text: str,
    name: str | None,
    switches: tuple[tuple[str, bool], ...],
    granted: frozenset[str],
    bulk: bool = False,
) -> Plan:
    """`switches` are the Boolean variables, which @include and @skip may read."""
    document, _ = parse(text)
    operation = gql.get_operation_ast(document, name)
    root = operation and schema().get_root_type(operation.operation)
    if not operation or not root:
        raise QueryError("The document holds no such operation.")
    compiler = _Compiler(document, dict(switches), granted, bulk)
    cost, lines = Cost(own=0), list[Lines]()
    selections = [operation.selection_set]
    render = compiler.define(compiler.build(root, selections, "o", cost, lines))
    if root.name == "Mutation":
        cost = Cost(own=10 * len(cost.children))
    roots = len(compiler.collect(root, selections))
    return Plan(compiler.scope[render], cost, compiler.slots, lines, roots)


def _below(nodes: Iterable[gql.FieldNode]) -> list[gql.SelectionSetNode]:
    return [node.selection_set for node in nodes if node.selection_set]


class _Compiler:
    def __init__(
        self,
        document: gql.DocumentNode,
        switches: dict[str, bool],
        granted: frozenset[str],
        bulk: bool,
    ) -> None:
        self.fragments = {
            one.name.value: one
            for one in document.definitions
            if isinstance(one, gql.FragmentDefinitionNode)
        }
        self.switches, self.granted, self.bulk = switches, granted, bulk
        self.scope: dict[str, Any] = {}
        self.slots: list[tuple[gql.GraphQLField, gql.FieldNode]] = []
        self._numbers = count()

    def define(self, body: str) -> str:
        name = f"f{next(self._numbers)}"
        exec(f"def {name}(o, c, parent=None): return {body}", self.scope)
        return name

    def constant(self, value: object) -> str:
        name = f"k{next(self._numbers)}"
        self.scope[name] = value
        return name

    def collect(self, kind: Any, selections: list[gql.SelectionSetNode]) -> Fields:
        fields: Fields = {}
        for node in self._flatten(kind, selections):
            fields.setdefault((node.alias or node.name).value, []).append(node)
        return fields

    def _flatten(self, kind: Any, selections: list[Any]) -> Iterator[gql.FieldNode]:
        names = {kind.name, *(interface.name for interface in kind.interfaces)}
        for node in (node for one in selections for node in one.selections):
            skip = gql.get_directive_values(gql.GraphQLSkipDirective, node, self.switches)
            include = gql.get_directive_values(gql.GraphQLIncludeDirective, node, self.switches)
            if (skip and skip["if"]) or (include and not include["if"]):
                continue
            if isinstance(node, gql.FieldNode):
                yield node
                continue
            if isinstance(node, gql.FragmentSpreadNode):
                node = self.fragments[node.name.value]
            if not node.type_condition or node.type_condition.name.value in names:
                yield from self._flatten(kind, [node.selection_set])

    def build(
        self,
        kind: Any,
        selections: list[gql.SelectionSetNode],
        source: str,
        cost: Cost,
        lines: list[Lines] | None = None,
        child_line: bool = False,
    ) -> str:
        """An expression for the selected fields of the object in the variable `source`."""
        if gql.is_abstract_type(kind):
            cost.dearest_only = True
            cases = {}
            for case in schema().get_possible_types(kind):
                cost.children.append(case_cost := Cost(own=0))
                body = self.build(case, selections, "o", case_cost, lines, child_line)
                body = self._denial(TYPE_NEEDS.get(case.name, ()), case.name) or body
                cases[case.name] = self.scope[self.define(body)]
            return f"{self.constant(cases)}[type({source}).__name__]({source}, c, parent)"
        values = {
            key: value
            for key, nodes in self.collect(kind, selections).items()
            if (value := self._field(kind, nodes, source, cost, lines))
        }
        if child_line:
            values["__parentId"] = "parent"
        names = {f"field{position}": key for position, key in enumerate(values)}
        shape = msgspec.defstruct(kind.name, list(names), rename=names, gc=False)
        return f"{self.constant(shape)}({', '.join(values.values())})"

    def _denial(self, needs: Iterable[str], name: str, fatal: bool = False) -> str | None:
        missing = next((need for need in needs if need not in self.granted), None)
        return missing and f"c.deny({name!r}, {missing!r}, {fatal})"

    def _field(
        self,
        parent: Any,
        nodes: list[gql.FieldNode],
        source: str,
        cost: Cost,
        lines: list[Lines] | None,
    ) -> str | None:
        name = nodes[0].name.value
        read = expression(parent.name, name).replace("$", source)
        if name == "__typename":
            return read
        if name not in parent.fields:
            raise QueryError("The sandbox does not answer introspection.")
        definition = parent.fields[name]
        slot = len(self.slots)
        if definition.args:
            self.slots.append((definition, nodes[0]))
            read = read.replace("@", f"c.arguments[{slot}]")
        kind = gql.get_named_type(definition.type)
        assert kind is not None
        required = gql.is_non_null_type(definition.type)
        needs = FIELD_NEEDS.get(f"{parent.name}.{name}") or TYPE_NEEDS.get(
            kind.name.removesuffix("Connection"), ()
        )
        read = self._denial(needs, name, required) or f"({read})"
        if gql.is_leaf_type(kind):
            return read

        paged = kind.name.endswith("Connection")
        if paged and self.bulk:
            if lines is None:
                raise QueryError("A nested connection must be a field of a connection's node.")
            lines.append(self._lines(kind, nodes, read, parent.name != "QueryRoot"))
            return None
        inner = Cost(
            own=0 if name in ("edges", "pageInfo") else 1,
            dearest_only=paged,
            page_slot=slot if paged else None,
            ids_slot=slot if "ids" in definition.args else None,
        )
        cost.children.append(inner)
        if gql.is_list_type(gql.get_nullable_type(definition.type)):
            render = self.define(self.build(kind, _below(nodes), "o", inner))
            return f"[None if x is None else {render}(x, c) for x in {read}]"
        variable = f"v{next(self._numbers)}"
        built = self.build(kind, _below(nodes), variable, inner)
        return f"(None if ({variable} := {read}) is None else {built})"

    def _lines(self, connection: Any, nodes: list[gql.FieldNode], read: str, child: bool) -> Lines:
        selected = list(self._flatten(connection, _below(nodes)))
        edges = _below(one for one in selected if one.name.value == "edges")
        selected += self._flatten(gql.get_named_type(connection.fields["edges"].type), edges)
        selections = _below(one for one in selected if one.name.value in ("nodes", "node"))
        kind = gql.get_named_type(connection.fields["nodes"].type)
        children: list[Lines] = []
        render = self.define(self.build(kind, selections, "o", Cost(), children, child))
        return Lines(self.scope[self.define(read)], self.scope[render], children)
