"""Only `_compat` uses torch's private names, so a new torch means reviewing one folder."""

import ast
import re

from support import ROOT

PACKAGE = ROOT / "torchnpu_sim"
# The loader runs before torch is known to be the right release. The last five are tools.
EXEMPT = {"_compat", "_loader.py", "_site", "_cli", "_extension", "codegen", "_parity"}
DOCUMENTED = re.compile(r"torch\.(ops\.|_check$)")


def private_names(source):
    nodes = list(ast.walk(ast.parse(source)))
    imported = {}
    for node in nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {each.asname or each.name: prefix + each.name for each in node.names}
    names = set(imported.values())
    for node in nodes:
        if isinstance(node, ast.Attribute):
            root, _, rest = ast.unparse(node).partition(".")
            names.add(f"{imported.get(root, root)}.{rest}")
    return {x for x in names if re.match(r"torch(\.\w+)*\._(?!_)", x) and not DOCUMENTED.match(x)}


def test_the_search_finds_imports_and_attributes():
    source = "from torch._prims import a\nfrom torch.autograd import forward_ad as b\nb._c, b.d"
    assert private_names(source) == {"torch._prims.a", "torch.autograd.forward_ad._c"}


def test_private_names_stay_in_compat():
    files = [x for x in PACKAGE.rglob("*.py") if x.relative_to(PACKAGE).parts[0] not in EXEMPT]
    assert files
    assert {x: names for x in files if (names := private_names(x.read_text()))} == {}
