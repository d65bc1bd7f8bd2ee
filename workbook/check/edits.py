"""Small changes to a function's syntax tree. Each says what kind it is, and never what it changes to."""

import ast
import copy
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import Any, NamedTuple


class Kind(Enum):
    """What is said of an edit. The more natural a slip, the sooner it is tried.

    An edit may only make up for a fault that lies elsewhere, so each says what was changed, and blames nothing.
    """

    TIE = "what the comparison `{}` does when its two sides are equal"
    COMPARISON = "a different comparison in `{}`"
    FUNCTION = "a different function in `{}`"
    OPERATOR = "a different operator in `{}`"
    NUMBER = "a different constant in `{}`"
    ORDER = "the order of the two parts of `{}`"
    FLOW = "whether the code goes round again after `{}`"
    PLACE = "moving `{}`, or changing its indentation"
    VARIABLE = "a different variable in `{}`"
    SURPLUS = "removing all or part of `{}`"
    OFF_BY_ONE = "one more or one less than `{}`"
    UNITS = "a factor of 1,000 on `{}`"
    ITEM = "which item `{}` picks"
    INCOMPLETE = "one more operation on `{}`"


TIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
COMPARISONS = [(ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)]
OPERATORS = [(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod), (ast.And, ast.Or)]
FUNCTIONS = [
    ("min", "max", "sum", "len"),
    ("any", "all"),
    ("floor", "ceil"),
    ("int", "round"),
    ("mean", "median", "fmean"),
    ("append", "extend"),
    ("pop", "popleft"),
    ("append", "appendleft"),
    ("bisect_left", "bisect_right"),
    ("isnan", "isinf"),
    ("done", "cancelled"),
]
CEIL = "__import__('math').ceil"


class Edit(NamedTuple):
    """Setting `parent.field` to `value` makes the change. `shown` is the code that the learner is pointed to."""

    kind: Kind
    parent: ast.AST
    field: str
    value: Any
    shown: ast.expr | ast.stmt


def edits(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[Edit]:
    nodes = list(ast.walk(function))
    names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    names |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    for parent in nodes:
        for field, value in ast.iter_fields(parent):
            if field in ("annotation", "returns", "decorator_list", "exc"):
                continue
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                yield from (Edit(kind, parent, field, block, shown) for kind, block, shown in _of_block(value))
            for at, node in enumerate(value if isinstance(value, list) else [value]):
                for kind, other in _of_node(node, parent, sorted(names)):
                    ast.copy_location(other, node)
                    new = [*value[:at], other, *value[at + 1 :]] if isinstance(value, list) else other
                    yield Edit(kind, parent, field, new, _shown(kind, node, parent))


def _shown(kind: Kind, node: Any, parent: Any) -> Any:
    """A bare number or name says little, so it is shown with what surrounds it."""
    return parent if kind in (Kind.NUMBER, Kind.VARIABLE) and isinstance(parent, ast.expr | ast.stmt) else node


def _having(node: Any, **fields: Any) -> Any:
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def _others(thing: Any, families: list[Any]) -> list[Any]:
    return [other for family in families if thing in family for other in family if other != thing]


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(_parsed(function), list(arguments), [])


@cache
def _parsed(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def _combined(left: ast.expr, op: ast.operator, right: ast.expr) -> ast.expr:
    """A list times a number can fill the memory in a step that nothing interrupts. With a sign in front, a list is refused."""
    if isinstance(op, ast.Mult):
        left, right = ast.UnaryOp(ast.UAdd(), left), ast.UnaryOp(ast.UAdd(), right)
    return ast.BinOp(left, op, right)


def _of_block(block: list[ast.stmt]) -> Iterator[tuple[Kind, list[ast.stmt], ast.stmt]]:
    for at, line in enumerate(block):
        before, after = block[:at], block[at + 1 :]
        yield Kind.SURPLUS, [*before, ast.copy_location(ast.Pass(), line), *after], line
        if after:
            yield Kind.PLACE, [*before, after[0], line, *after[1:]], line
        if isinstance(line, ast.For | ast.While | ast.If):
            if len(line.body) > 1:
                yield Kind.PLACE, [*before, _having(line, body=line.body[:-1]), line.body[-1], *after], line.body[-1]
                yield Kind.PLACE, [*before, line.body[0], _having(line, body=line.body[1:]), *after], line.body[0]
            if after:
                yield Kind.PLACE, [*before, _having(line, body=[*line.body, after[0]]), *after[1:]], after[0]
            if before:
                yield Kind.PLACE, [*before[:-1], _having(line, body=[before[-1], *line.body]), *after], before[-1]


def _of_node(node: Any, parent: ast.AST, names: list[str]) -> Iterator[tuple[Kind, Any]]:
    match node:
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                for new in _others(type(op), COMPARISONS):
                    kind = Kind.TIE if TIES.get(type(op)) is new else Kind.COMPARISON
                    yield kind, _having(node, ops=[*ops[:at], new(), *ops[at + 1 :]])
        case ast.BinOp(left=left, op=op, right=right):
            yield from ((Kind.OPERATOR, _combined(left, new(), right)) for new in _others(type(op), OPERATORS))
            yield Kind.ORDER, _having(node, left=right, right=left)
            yield from ((Kind.SURPLUS, copy.copy(side)) for side in (left, right))
        case ast.BoolOp(op=op) | ast.AugAssign(op=op):
            allowed = [new for new in _others(type(op), OPERATORS) if new is not ast.Mult]  # As in `_combined`.
            yield from ((Kind.OPERATOR, _having(node, op=new())) for new in allowed)
            yield from ((Kind.SURPLUS, copy.copy(side)) for side in getattr(node, "values", ()))
        case ast.UnaryOp(operand=operand):
            yield Kind.SURPLUS, copy.copy(operand)
        case ast.Constant(value=bool(value)):
            yield Kind.NUMBER, ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            others = {value + 1, value - 1, 0, 1, 2, 1000, value * 1000, value / 1000, value * 10, value / 10} - {value}
            yield from ((Kind.NUMBER, ast.Constant(other)) for other in sorted(others))
        case ast.Name(id=name, ctx=ast.Load()) if name in names:
            yield from ((Kind.VARIABLE, _having(node, id=other)) for other in names if other != name)
        case ast.Tuple(elts=[one, other]):
            yield Kind.ORDER, _having(node, elts=[other, one])
        case ast.Call():
            yield from _of_call(node)
        case ast.Subscript(value=items, slice=ast.Constant() | ast.UnaryOp(), ctx=ast.Load()):
            yield from ((Kind.ITEM, _call(function, items)) for function in ("min", "max"))
        case ast.Assign(targets=[ast.Name() | ast.Subscript() as target], value=value):
            yield Kind.OPERATOR, ast.AugAssign(target, ast.Add(), value)
        case ast.Break() | ast.Continue():
            yield Kind.FLOW, ast.Continue() if isinstance(node, ast.Break) else ast.Break()
        case ast.If(test=test, body=body, orelse=[]):
            yield Kind.FLOW, ast.While(test, body, [])
    is_value = isinstance(node, ast.Name | ast.BinOp | ast.Call | ast.Subscript) and not isinstance(parent, ast.Expr)
    if (
        is_value
        and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        and getattr(parent, "func", None) is not node
    ):
        yield from _added_to(node, names)


def _of_call(node: ast.Call) -> Iterator[tuple[Kind, Any]]:
    field = "id" if isinstance(node.func, ast.Name) else "attr"
    name = getattr(node.func, field, "")
    for other in _others(name, FUNCTIONS):
        yield Kind.FUNCTION, _having(node, func=_having(node.func, **{field: other}))
    if name in ("int", "round") and node.args:
        yield Kind.FUNCTION, _call(CEIL, node.args[0])
    if name == "pop":
        yield Kind.ITEM, _having(node, args=[] if node.args else [ast.Constant(0)])
    if len(node.args) == 2:
        yield Kind.ORDER, _having(node, args=node.args[::-1])
    if node.keywords:
        yield Kind.SURPLUS, _having(node, keywords=[])
    yield from ((Kind.SURPLUS, copy.copy(each)) for each in node.args if not isinstance(each, ast.Starred))


def _added_to(node: ast.expr, names: list[str]) -> Iterator[tuple[Kind, Any]]:
    yield from ((Kind.OFF_BY_ONE, ast.BinOp(node, op, ast.Constant(1))) for op in (ast.Add(), ast.Sub()))
    yield from ((Kind.UNITS, _combined(node, op, ast.Constant(1000))) for op in (ast.Mult(), ast.Div()))
    yield from ((Kind.INCOMPLETE, _call(function, node)) for function in ("sorted", CEIL))
    yield from ((Kind.INCOMPLETE, _call("max", node, ast.Constant(least))) for least in (0, 1))
    for other in (ast.Name(name, ast.Load()) for name in names if name != getattr(node, "id", "")):
        yield from ((Kind.INCOMPLETE, _combined(node, op(), other)) for op in (ast.Add, ast.Sub, ast.Mult, ast.Div))
        yield from ((Kind.INCOMPLETE, _call(function, node, other)) for function in ("min", "max"))
