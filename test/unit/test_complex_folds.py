"""A law of complex numbers folds only where floats obey it, or the flags allow it."""

import pytest

import sparse_opt

CONSTANTS = {
    "one": (1.0, 0.0),
    "zero": (0.0, 0.0),
    "minus_zero": (-0.0, -0.0),
    "two_i": (0.0, 2.0),
    "huge": (1.0e30, 0.0),
}
LAWS = ["sub a b; add 0 b", "sub a b; add b 0", "add a b; sub 0 b", "log a; exp 0"]
LAWS += ["add a zero", "sub a minus_zero", "mul a one", "div a one"]


def ops_left(steps, flags=""):
    """Of steps such as `sub a b; add 0 b`, where a number is the result of that step."""
    lines = [
        f"%{name} = complex.constant [{re:e} : f32, {im:e} : f32] : !c"
        for name, (re, im) in CONSTANTS.items()
    ]
    for number, step in enumerate(steps.split(";")):
        op, *operands = step.split()
        lines.append(f"%{number} = complex.{op} %{', %'.join(operands)} {flags} : !c")
    body = "\n".join(lines)
    module = sparse_opt.parse(
        f"!c = complex<f32> func.func @f(%a: !c, %b: !c) -> !c {{ {body} return %{number} : !c }}"
    )
    names = [op.name for op in sparse_opt.run_pipeline(module, "canonicalize").walk()]
    return sum(name.startswith("complex.") and name != "complex.constant" for name in names)


@pytest.mark.parametrize("steps", [*LAWS, "add one huge; sub 0 huge", "add minus_zero zero"])
def test_what_floats_do_not_obey_stays(steps):
    assert ops_left(steps) == len(steps.split(";"))
    assert ops_left(steps, "fastmath<contract>") == len(steps.split(";"))


@pytest.mark.parametrize("steps", LAWS)
def test_fast_math_allows_the_laws(steps):
    assert ops_left(steps, "fastmath<fast>") == 0


@pytest.mark.parametrize(
    "steps",
    [
        *("sub a zero", "neg a; neg 0", "add one zero"),
        *("sub one two_i; add 0 two_i", "add one two_i; sub 0 two_i", "log one; exp 0"),
    ],
)
def test_what_is_exact_folds(steps):
    assert ops_left(steps) == 0
