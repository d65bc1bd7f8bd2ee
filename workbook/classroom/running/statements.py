"""Splitting a cell into top-level statements, without running it."""

import ast
import copy
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_parsing = threading.RLock()  # Neither `ast` nor the warning filters are safe in threads.


@dataclass(frozen=True, eq=False)
class Statement:
    cell: int
    source: str  # It keeps its line numbers in the cell.
    code: str  # It has no comments or layout, and so can be compared.
    node: ast.stmt
    binds: frozenset[str]
    reads: frozenset[str]

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FUNCTIONS)

    @property
    def declares(self) -> bool:
        return self.is_function or isinstance(self.node, ast.Import | ast.ImportFrom | ast.ClassDef)

    @property
    def is_stub(self) -> bool:
        if not isinstance(self.node, FUNCTIONS):
            return False
        lines = [line for line in self.node.body if not (isinstance(line, ast.Pass) or is_constant(line))]
        return all(ast.unparse(line).startswith("raise NotImplementedError") for line in lines)

    @property
    def calls(self) -> str:
        """The function's name, if the statement is nothing but a call."""
        value = self.node.value if isinstance(self.node, ast.Expr) else None
        return value.func.id if isinstance(value, ast.Call) and isinstance(value.func, ast.Name) else ""


def is_constant(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def outline(statement: Statement) -> ast.AST:
    """The code without what is easy to change: local names, messages, comments and annotations."""
    tree = copy.deepcopy(statement.node)
    nodes = list(ast.walk(tree))
    local = [node.arg for node in nodes if isinstance(node, ast.arg)]
    local += [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    names = {name: str(at) for at, name in enumerate(dict.fromkeys(local))}
    for node in nodes:
        if isinstance(node, FUNCTIONS):
            node.returns, node.body = None, [line for line in node.body if not is_constant(line)]
        elif isinstance(node, ast.arg):
            node.arg, node.annotation = names[node.arg], None
        elif isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc.args = []
    return tree


def needed_by(statement: Statement, others: Sequence[Statement]) -> set[Statement]:
    """Those that may bear on what it does: they bind a name that it uses, or touch such a variable."""
    variables = {name for other in others if not other.declares for name in other.binds}
    names, needed = {"*", *statement.reads}, {statement}
    while True:
        found = []
        for other in others:
            touched = other.binds | (other.reads & variables)
            if touched & names and other not in needed:
                found.append(other)
        if not found:
            return needed
        needed.update(found)
        for other in found:
            if other.is_function and other.reads & variables:  # A call to it may fill the variable.
                variables |= other.binds
            names |= other.reads | (other.binds & variables)


def split(source: str, cell: int = 0) -> list[Statement]:
    """Raises SyntaxError if Jupyter could not run the cell."""
    source = re.sub(r"\A(\s*)%%(time|capture)\b.*", r"\1", source)
    with _parsing, warnings.catch_warnings(action="ignore"):
        try:
            try:
                tree = ast.parse(source)
            except SyntaxError:
                source = TransformerManager().transform_cell(source)
                tree = ast.parse(source)
            return [_statement(node, source.split("\n"), cell) for node in tree.body]
        except (SyntaxError, SystemError):  # The second is no fault of the cell.
            raise
        except Exception as error:  # Such as a null byte, or nesting too deep to parse.
            raise SyntaxError(type(error).__name__) from None


def _statement(node: ast.stmt, lines: list[str], cell: int) -> Statement:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    own, code = lines[first - 1 : node.end_lineno], ast.unparse(node)
    shares_a_line = node.col_offset or not own or own[-1].encode()[node.end_col_offset :].lstrip().startswith(b";")
    source = "\n" * (first - 1) + (code if shares_a_line else "\n".join(own))
    return Statement(cell, source, code, node, frozenset(_bound(node)), frozenset(_read(node)))


def _read(statement: ast.stmt) -> set[str]:
    """The names that it uses, apart from a function's own parameters and variables."""
    read, local, shared = set(), set(), set()
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Load()):
                read.add(name)
            case ast.Name(name, ast.Store()) if isinstance(statement, FUNCTIONS):
                local.add(name)
            case ast.arg(name):
                local.add(name)
            case ast.Global(names):
                shared.update(names)
    return (read - local) | shared


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.comprehension | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)
