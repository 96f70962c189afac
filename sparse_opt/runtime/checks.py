"""Lets a failed assertion, a division by zero and the like end a call, and not the process."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.dialects import arith, cf, func, scf
from sparse_opt.ir import Builder, Diagnostic, Op, before, i32, start_of
from sparse_opt.passes import PassManager, Step
from sparse_opt.passes.registry import named_pass
from sparse_opt.pipelines import on_functions
from sparse_opt.storage.checking import OWN_CHECK, negated

FAIL = "sparse_opt.check_failed"
_LAST_CHECKS = ("sparse-check-allocations", "sparse-check-arithmetic")
"""They come after loops are split into tasks, which an assertion in a loop could prevent."""
_DEVICE_CODE = ("gpu.launch", "gpu.module")


def _calls(launch: Op) -> bool:
    return any(op.dialect == "func" for op in launch.walk())


def insert_checks(module: Op, to_device: Iterable[Step]) -> list[Diagnostic]:
    """Each check calls `FAIL` with its number, from 1. Gives the error that each stands for.

    `to_device` leaves the host an assertion for each one that it moves.
    """
    checks = on_functions(*map(named_pass, _LAST_CHECKS))
    PassManager(verify_each=False).run(module, [checks, *to_device])
    if any(op.name == "gpu.launch" and _calls(op) for op in module.walk()):
        from sparse_opt.transforms.gpu._outlining import outline_launches  # noqa: PLC0415

        outline_launches(module)  # So that the device's copy of a function keeps its assertions.
    errors: list[Diagnostic] = []
    fail = None
    for op in module.find_all(cf.AssertOp):
        if any(holder.name in _DEVICE_CODE for holder in op.ancestors()):
            continue  # The driver reports it.
        b = Builder(before(op), op.loc)
        top = Builder(start_of(module.regions[0].entry), module.loc)
        fail = fail or func.function(top, FAIL, [i32], declaration=True)
        lead_in = (
            "" if OWN_CHECK in op.attributes else "the program aborted on a failed assertion: "
        )
        errors.append(Diagnostic("error", op.loc, lead_in + op.msg.value))
        with scf.if_(b, negated(b, op.arg)):
            func.call(b, fail, [arith.int_constant(b, len(errors), i32)])
        op.erase()
    return errors
