"""The right side of `alias = ...`."""

from collections.abc import Sequence
from dataclasses import replace

from planner.errors import SemanticError, UnsupportedError
from planner.pig.relation import Relation
from planner.pig.relations import combining, rows
from planner.pig.relations.foreach import foreach
from planner.pig.relations.grouping import KeyedInput, group
from planner.pig.relations.streaming import stream
from planner.pig.scope import FunctionSpec, Scope
from planner.pig.storage import load
from planner.pig.syntax.parser import Node, function_spec, unquote
from planner.pig.syntax.schemas import declared
from planner.plan.operators import JoinKind

# They choose how Pig runs an operator, and never its rows. Only 'replicated' changes the plan here.
_JOINS = ("replicated", "repl", "skewed", "merge", "merge-sparse", "bloom", "hash", "default")
_GROUPS = ("collected", "merge", "regular")


def storage_function(using: Node | None, scope: Scope) -> FunctionSpec:
    return scope.resolve(FunctionSpec(*function_spec(using.children[0]))) if using else FunctionSpec("PigStorage")


class Assignment:
    def __init__(self, alias: str, scope: Scope) -> None:
        self._alias = alias
        self._scope = scope
        self._parallel = 0

    def relation(self, operator: Node, parallel: Node | None) -> Relation:
        if parallel and not (parallel.children[0].isdecimal() and 0 < float(parallel.children[0]) < 2**31):
            raise SemanticError("PARALLEL takes a whole number from 1 up.")
        relation = self._bind(operator)
        self._parallel = max(self._parallel, int(parallel.children[0]) if parallel else 0)
        return replace(relation, parallel=self._parallel)

    def input(self, node: Node | str) -> tuple[str, Relation]:
        """An alias or an operator in parentheses, and its name."""
        if not isinstance(node, str):
            return "", self.relation(*node.children)
        relation = self._scope.relation(node)
        self._parallel = max(self._parallel, relation.parallel)
        return self._scope.last if node == "@" else str(node), relation

    def _bind(self, node: Node) -> Relation:
        parts, scope = node.children, self._scope
        if node.data in ("group", "join", "cross", "distinct") and (partitioner := parts[-1]):
            raise UnsupportedError(
                f"PARTITION BY {'.'.join(partitioner.children[0].children)} needs Java. Leave it out."
            )
        match node.data:
            case "load":
                schema = parts[2] and declared(parts[2].children)
                return load(unquote(parts[0]), storage_function(parts[1], scope), schema, self._alias, scope)
            case "group":
                return self._group(parts[:-2], parts[-2])
            case "join":
                return self._join(parts[:-2], parts[-2])
            case "cross":
                inputs = list(map(self.input, parts[:-1]))
                _check_distinct([alias for alias, _ in inputs])
                return combining.cross(inputs)
            case "union":
                return combining.union([self.input(part)[1] for part in parts[1:]], by_name=bool(parts[0]))
        alias, source = self.input(parts[0])
        match node.data:
            case "foreach":
                return foreach(source, parts[1:-1], parts[-1], scope)
            case "filter":
                return rows.filtered(source, parts[1], scope)
            case "distinct":
                return rows.distinct(source)
            case "order":
                return rows.order(source, parts[1], scope)
            case "limit":
                return rows.limit(source, parts[1], scope)
            case "sample":
                return rows.sample(source, parts[1], scope)
            case "rank":
                return rows.rank(source, alias, parts[1], bool(parts[2]), scope)
            case "stream":
                return stream(source, parts[1], parts[2] and declared(parts[2].children), scope)
        return source

    def _group(self, nodes: Sequence[Node], strategy: Node | None) -> Relation:
        _strategy(strategy, _GROUPS)
        inputs, inner = [], []
        for source, keys, kind in (node.children for node in nodes):
            if isinstance(keys, str) and keys.lower() == "any":
                raise UnsupportedError("GROUP ... ANY is not supported. Write BY (int)(RANDOM() * 10).")
            inputs.append(KeyedInput(*self.input(source), None if isinstance(keys, str) else keys))
            inner.append(kind is not None and kind.lower() == "inner")
        _check_distinct([each.alias for each in inputs])
        return group(inputs, inner, self._scope)

    def _join(self, nodes: Sequence[Node], strategy: Node | None) -> Relation:
        inputs = [KeyedInput(*self.input(node.children[0]), node.children[1]) for node in nodes]
        _check_distinct([each.alias for each in inputs])
        side, *misplaced = (node.children[2] for node in nodes)
        if any(misplaced):
            raise SemanticError("LEFT, RIGHT or FULL follows the first input of a join.")
        kind = JoinKind[side.children[0].upper()] if side else JoinKind.INNER
        return combining.join(inputs, kind, _strategy(strategy, _JOINS).startswith("repl"), self._scope)


def _check_distinct(aliases: Sequence[str]) -> None:
    for place, alias in enumerate(aliases):
        if alias and alias in aliases[:place]:
            raise SemanticError(f"{alias} is an input twice. Give it a second alias first: {alias}2 = {alias};")


def _strategy(node: Node | None, known: Sequence[str]) -> str:
    name = unquote(node.children[0]).lower() if node else ""
    if node and name not in known:
        raise SemanticError(f"USING '{name}' is not one of {', '.join(known)}.")
    return name
