"""Translates the condition of a call rule, a small Python expression, to C++."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from .facts import SCALAR_TYPES
from .output import cpp_string

_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


@dataclass(frozen=True)
class Condition:
    text: str
    arguments: tuple[str, ...]
    cpp: str  # in which `arguments[i]` is the value of the argument of that index above


def parse_condition(text: str, leading: Iterable[str] = ()) -> Condition:
    """The arguments start with `leading`. Raises ValueError for what a condition cannot say."""
    text = " ".join(text.split())
    try:
        tree = ast.parse(text, mode="eval")
    except SyntaxError as error:
        raise ValueError(f"{text!r} is no expression: {error.msg}") from None
    translator = _Translator(list(leading))
    cpp = translator.truth(tree.body)
    return Condition(text, tuple(translator.arguments), cpp)


@dataclass
class _Translator:
    arguments: list[str]

    def truth(self, node: ast.expr) -> str:
        match node:
            case ast.BoolOp(op, values):
                return _joined("&&" if isinstance(op, ast.And) else "||", map(self.truth, values))
            case ast.UnaryOp(ast.Not(), operand):
                return f"!{self.truth(operand)}"
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List([_, *_] as items)]):
                any_equal = _joined("||", (self._compare(left, "==", item) for item in items))
                return any_equal if isinstance(op, ast.In) else f"!{any_equal}"
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                return self._compare(left, _COMPARISONS[type(op)], right)
        return self._value(node, reader="as_flag")

    def _compare(self, left: ast.expr, sign: str, right: ast.expr) -> str:
        is_text = isinstance(right, ast.Constant) and isinstance(right.value, str)
        reader = "as_text" if is_text else "as_number"
        return _joined(sign, (self._value(side, reader) for side in (left, right)))

    def _value(self, node: ast.expr, reader: str = "") -> str:
        """`reader` is the function that unboxes an argument, if the place needs one."""
        match node:
            case ast.Constant(str() as text):
                return cpp_string(text)
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                return repr(number)
            case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
                return f"-{self._value(operand)}"
            case ast.Name(name) if name in SCALAR_TYPES:
                return f"c10::k{SCALAR_TYPES[name]}"
            case ast.Name(name):
                if name not in self.arguments:
                    self.arguments.append(name)
                boxed = f"arguments[{self.arguments.index(name)}]"
                return f"conditions::{reader}({boxed})" if reader else boxed
            case ast.Call(ast.Name(function), operands, []):
                return f"conditions::{function}({', '.join(map(self._value, operands))})"
        raise ValueError(f"a condition cannot hold {ast.unparse(node)!r}")


def _joined(sign: str, parts: Iterable[str]) -> str:
    return "(" + f" {sign} ".join(parts) + ")"
