"""No modules import each other in a circle, which import-linter checks only between packages."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import causeqtl


def test_no_modules_import_each_other_in_a_circle():
    root, imports = Path(causeqtl.__file__).parent, {}
    for path in root.rglob("*.py"):
        name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        nodes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
        imports[name] = {n.module for n in nodes} | {
            f"{n.module}.{a.name}" for n in nodes for a in n.names
        }
    assert "causeqtl.stats.scan" in imports["causeqtl.mapping.scanning"]
    TopologicalSorter(imports).prepare()
