"""Every rule that the built-in dialects parse by, so that a wheel can bring their tables."""

from sparse_opt.ir import registry
from sparse_opt.syntax.assembly_format import FORMS
from sparse_opt.syntax.form import BODY_READERS
from sparse_opt.syntax.grammar import op_rules, start_rules

_STARTS = ("file_syntax", "body_syntax", "type_syntax", "attribute_syntax", "resource_entries")


def all_rules() -> list[str]:
    registry.load_all()
    forms = filter(None, [FORMS[kind] for kind in registry.OPS.values()])
    starts = [*_STARTS, *(rule for rule, _ in BODY_READERS.values())]
    return list(dict.fromkeys([*map(start_rules, starts), *(op_rules(f.rule) for f in forms)]))
