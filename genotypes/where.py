"""Evaluate `--where` on a sample table.

Python only parses the expression. It is never compiled or run: the few kinds of node below are interpreted here, and
all others are refused.
"""

import ast
import difflib
import logging
import operator
import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .delimited import plain_name
from .tables import Table

log = logging.getLogger(__name__)

_LONGEST, _MOST_NOTES = 100_000, 5
_EQUALITIES: dict[type, Callable] = {ast.Eq: operator.eq, ast.NotEq: operator.ne}
_COMPARISONS = _EQUALITIES | {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_JOINS: dict[type, Callable] = {ast.And: operator.and_, ast.BitAnd: operator.and_}
_JOINS |= {ast.Or: operator.or_, ast.BitOr: operator.or_}
_ENDS: dict[str, Callable] = {"startswith": np.strings.startswith, "endswith": np.strings.endswith}
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`""")


class _Column(NamedTuple):
    name: str


_Operand = _Column | str | float


def _refuse(node: ast.AST, problem: str) -> NoReturn:
    raise InputError(f"--where: {ast.unparse(node)[:80]} {problem}")


def _folded(text: str) -> str:
    """Without the letter case and accents, in which typists differ."""
    return "".join(x for x in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(x))


class _Interpreter:
    def __init__(self, table: Table) -> None:
        self.table, self._notes = table, 0
        # A list asks for its column once for each item.
        self._text, self._numbers = cache(self._read_text), cache(partial(table.numbers, lenient=True))
        self._whole = cache(lambda operand: np.strings.rstrip(self._text(operand), "."))

    def condition(self, node: ast.expr) -> NDArray:
        match node:
            case ast.BoolOp(op, values):
                return reduce(_JOINS[type(op)], map(self.condition, values))
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as bitwise, right):
                return _JOINS[type(bitwise)](self.condition(left), self.condition(right))
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return ~self.condition(operand)
            case ast.Compare(left, ops, rights):
                return reduce(operator.and_, map(self._compare, [left, *rights], ops, rights))
            case ast.Call(ast.Name("missing"), [ast.Name(name)], []):
                return self._text(_Column(self.table.named(name))) == ""
            case ast.Call(ast.Attribute(ast.Name(name), end), [ast.Constant(str(x))], []) if end in _ENDS:
                return _ENDS[end](self._text(_Column(self.table.named(name))), _folded(x))
        _refuse(node, "is not a condition, such as date_bp <= 4500 or 'England' in group")

    def _operand(self, node: ast.expr) -> _Operand:
        match node:
            case ast.Name(name):
                return _Column(self.table.named(name))
            case ast.Constant(str(text)):
                return text
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return -float(number)
        _refuse(node, "is not a column, a number or quoted text; join conditions with and, or and not")

    def _read_text(self, operand: _Operand) -> Any:
        if not isinstance(operand, _Column):
            return _folded(str(operand).strip())
        # NA is a missing value in most columns, but a name in this one.
        cells = self.table.text("id") if operand.name == "id" else self.table.labels(operand.name).fillna("")
        return np.array(list(map(cache(_folded), cells)), np.dtypes.StringDType())

    def _number(self, node: ast.expr) -> NDArray | float:
        if isinstance(operand := self._operand(node), str):
            _refuse(node, "is text, where a number is needed")
        if not isinstance(operand, _Column):
            return operand
        numbers = self._numbers(operand.name)
        if np.isnan(numbers).all():
            _refuse(node, "holds no numbers; put text in quotes")
        return numbers

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> NDArray:
        if isinstance(op, ast.In | ast.NotIn):
            return self._within(left, right) ^ isinstance(op, ast.NotIn)
        if type(op) not in _COMPARISONS:
            _refuse(ast.Compare(left, [op], [right]), "is not allowed; use == or missing(column)")
        pair = self._operand(left), self._operand(right)
        columns = [operand for operand in pair if isinstance(operand, _Column)]
        if not columns:
            _refuse(ast.Compare(left, [op], [right]), "names no column; put a header with spaces in `backticks`")
        numeric = any(isinstance(x, float) for x in pair) or any(self.table.is_parsed(x.name) for x in columns)
        if numeric or type(op) not in _EQUALITIES:
            return _COMPARISONS[type(op)](self._number(left), self._number(right))
        for value in pair:
            if isinstance(value, str):
                self._note_if_absent(columns[0], value)
        return _EQUALITIES[type(op)](*map(self._whole, pair))

    def _within(self, left: ast.expr, right: ast.expr) -> NDArray:
        match left, right:
            case _, ast.List(items) | ast.Tuple(items) | ast.Set(items) if items:
                return reduce(operator.or_, (self._compare(left, ast.Eq(), item) for item in items))
            case ast.Constant(str(part)), ast.Name(name):
                return np.strings.find(self._text(_Column(self.table.named(name))), _folded(part)) >= 0
        _refuse(ast.Compare(left, [ast.In()], [right]), "should be like country in ['Spain', 'Italy'] or '_N' in group")

    def _note_if_absent(self, column: _Column, value: str) -> None:
        if self._notes < _MOST_NOTES and not (self._whole(column) == self._whole(value)).any():
            self._notes += 1
            present = sorted(set(self.table.text(column.name)))
            like = [text for text in present if value.lower() in text.lower()] or difflib.get_close_matches(
                value, present
            )
            hint = f" (some have {like[0]!r})" if like else ""
            log.info("--where: no sample has the %s %r%s", column.name[:40], value, hint)


def matches(table: Table, expression: str) -> NDArray:
    """Which rows meet a condition."""
    if len(expression) > _LONGEST:
        raise InputError(f"--where is longer than {_LONGEST:,} characters; list samples with --keep")
    # The underscore, which names lose again, lets a header start with a digit or be one of Python's own words.
    source = _QUOTED.sub(lambda found: found[0] if found[1] is None else f"_{plain_name(found[1])}", expression)
    try:
        return _Interpreter(table).condition(ast.parse(source.replace("\n", " ").strip(), mode="eval").body)
    except InputError:
        raise
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        example = "country == 'Spain' and date_bp <= 4500"
        raise InputError(f"--where {expression[:80]!r} cannot be read; it should be like {example!r}") from None
