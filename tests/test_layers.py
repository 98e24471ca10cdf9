"""The architecture in docs/contributing.md: imports point down, and BLAS is not called."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src" / "rarefit"
# Parts on one line know nothing of each other.
LAYERS = [
    {"_types", "_checks", "_extras", "_pickling", "_warnings"},
    {"_kernels", "_regions"},
    {"_data"},
    {"metrics"},
    {"_logistic", "_storage", "comparison"},
    {"_decision"},
    {"_validation", "_fitted", "_positive"},
    {"_estimator"},
    {"_additive"},
    {"linear", "hypergraph", "boosted"},
    {"_loading", "papers", "plotting"},
    {"__init__"},
]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}
TREES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in sorted(PACKAGE.rglob("*.py"))
}


def imports(node):
    """The modules of ours that are imported anywhere under a node."""
    for child in ast.walk(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            prefix = f"{child.module}." if isinstance(child, ast.ImportFrom) else ""
            for alias in child.names:
                package, *name = (prefix + alias.name).split(".")
                if package == "rarefit":
                    options = tuple(name), tuple(name[:-1]), (*name[:-1], "__init__")
                    is_package = (*name, "__init__") in TREES
                    found = next((option for option in options if option in TREES), tuple(name))
                    yield (*name, "__init__") if is_package else found


@pytest.mark.parametrize("module", TREES, ids="/".join)
def test_imports_point_down(module):
    others = {name[0] for name in imports(TREES[module])} - {module[0]}
    assert [part for part in others if HEIGHT[part] >= HEIGHT[module[0]]] == []


def test_no_import_is_circular_or_inside_a_function():
    graph = {module: set(imports(tree)) for module, tree in TREES.items()}
    assert set(TREES) <= set(TopologicalSorter(graph).static_order())
    functions = [n for t in TREES.values() for n in ast.walk(t) if isinstance(n, ast.FunctionDef)]
    assert [function.name for function in functions if any(imports(function))] == []


def test_a_model_only_hands_scores_to_the_decision_layer():
    models = [module for module in TREES if HEIGHT[module[0]] == HEIGHT["linear"]]
    used = {name for model in models for name in imports(TREES[model]) if name[0] == "_decision"}
    assert used == {("_decision", "scores")}


def test_nothing_wakes_blas():
    """Its threads go on spinning after a call, on cores that ours need and `n_threads` denies."""
    calls = {"dot", "vdot", "inner", "matmul", "tensordot", "linalg", "cov", "corrcoef"}
    found = [
        (path.name, node.lineno)
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(getattr(node, "op", None), ast.MatMult)
        or (isinstance(node, ast.Attribute) and node.attr in calls)
    ]
    assert found == []
