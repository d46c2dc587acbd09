"""Makes a Python function of a kernel, where Triton's syntax means something else than Python's.

The interpreter's own rewriting misses most of these cases, and adds names to the kernel's module.
"""

import ast
import inspect
import re
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

_RUNTIME = "_torchnpu_sim_language"


def rewrite(kernel: Any, runtime: ModuleType) -> Callable[..., Any]:
    """The result calls `runtime`, and keeps the file, lines, globals and closure of `kernel`."""
    function, definition = kernel.fn, _parse(kernel)
    definition.name = "_torchnpu_sim_kernel"  # its own name must go on meaning the global
    definition.decorator_list, definition.returns = [], None
    definition.args.defaults = []
    for parameter in ast.walk(definition.args):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None

    cells = (cell.cell_contents for cell in function.__closure__ or ())
    closure = {_RUNTIME: runtime, **dict(zip(function.__code__.co_freevars, cells, strict=True))}
    module: Any = ast.parse(f"def make({', '.join(closure)}): return {definition.name}")
    module.body[0].body.insert(0, _Rewriter().visit(definition))
    code = compile(
        ast.fix_missing_locations(module), function.__code__.co_filename, "exec", dont_inherit=True
    )
    names: dict[str, Any] = {}
    exec(code, function.__globals__, names)
    made = names["make"](**closure)

    labels = {"co_name": function.__name__}
    if hasattr(made.__code__, "co_qualname"):
        labels["co_qualname"] = function.__qualname__
    return FunctionType(
        made.__code__.replace(**labels),
        function.__globals__,
        argdefs=function.__defaults__,
        closure=made.__closure__,
    )


def _parse(kernel: Any) -> ast.FunctionDef:
    if hasattr(kernel, "raw_src"):  # the file may have been edited since the import
        lines, first = kernel.raw_src, kernel.starting_line_number
    else:
        lines, first = inspect.getsourcelines(kernel.fn)
    source = "".join(lines)
    if re.match(r"\s", lines[0]):  # unlike dedenting, this keeps the columns
        source, first = "if True:\n" + source, first - 1
    tree = ast.increment_lineno(ast.parse(source), first - 1)
    return next(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))


def _through(helper: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(_RUNTIME, ast.Load()), helper, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), place)


def _deferred(value: ast.expr) -> ast.expr:
    nothing = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
    return ast.Lambda(nothing, value)


class _Rewriter(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.func = _through("callee", node.func, node.func)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        helper = "unpacked" if isinstance(node.targets[0], ast.Tuple) else "assigned"
        node.value = _through(helper, node.value, node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        value = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
        assignment = ast.Assign([node.target], ast.copy_location(value, node))
        return self.visit_Assign(ast.copy_location(assignment, node))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is not None:
            node.value = self.visit(node.value)
            if "constexpr" not in ast.unparse(node.annotation):
                node.value = _through("assigned", node, node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        is_read = node.attr == "value" and isinstance(node.ctx, ast.Load)
        return _through("value_of", node, node.value) if is_read else node

    def visit_If(self, node: ast.If | ast.While) -> ast.AST:
        self.generic_visit(node)
        node.test = _through("condition", node.test, node.test)
        return node

    visit_While = visit_If

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        return _through("choice", node, node.test, _deferred(node.body), _deferred(node.orelse))

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self.generic_visit(node)
        call = _through("assertion", node, node.test, node.msg or ast.Constant(""))
        return ast.copy_location(ast.Expr(call), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return _through("computed", node, node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        node.left = _through("unwrapped", node, node.left)
        node.comparators = [_through("unwrapped", node, each) for each in node.comparators]
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        helper = "conjunction" if isinstance(node.op, ast.And) else "disjunction"
        return _through(helper, node, *map(_deferred, node.values))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _through("negation", node, node.operand) if isinstance(node.op, ast.Not) else node
