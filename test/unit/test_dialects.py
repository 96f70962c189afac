"""What holds for every built-in dialect."""

import importlib
import inspect
import sys

import pytest

from sparse_opt.ir import registry
from sparse_opt.syntax.all_rules import all_rules
from sparse_opt.syntax.tables import load_tables


def test_every_format_fits_its_op_and_no_rule_has_a_conflict():
    assert all(load_tables(rules).rows for rules in all_rules())


@pytest.mark.parametrize("dialect", registry.DIALECTS)
def test_no_import_hides_an_op_class_or_a_builder(dialect):
    package = importlib.import_module(f"sparse_opt.dialects.{dialect}")
    builders = sys.modules.get(f"{package.__name__}.builders")
    known = {**registry.OPS, **registry.ATTRIBUTES}
    own = [kind for name, kind in known.items() if name.startswith(f"{dialect}.")]
    if builders:
        own += [f for f in vars(builders).values() if inspect.getmodule(f) is builders]
    named = [item for item in own if hasattr(item, "__name__")]
    assert named
    assert [item for item in named if getattr(package, item.__name__, item) is not item] == []
