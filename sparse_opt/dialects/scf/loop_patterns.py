"""Canonicalization of scf.for, scf.while and scf.parallel."""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.dialects.scf.ops import ForOp, IfOp, ParallelOp, WhileOp
from sparse_opt.dialects.shaped.sizes import SHAPED_LIKE
from sparse_opt.ir import DYNAMIC, IntegerAttr, TensorType, Value, after, before, start_of
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_OPPOSITE_PREDICATES = (
    {"eq", "ne"},
    {"slt", "sge"},
    {"sle", "sgt"},
    {"ult", "uge"},
    {"ule", "ugt"},
)


def trip_count(lower: Value, upper: Value, step: Value, *, unsigned: bool = False) -> int | None:
    """How often a loop runs, if that is known."""
    if lower is upper:
        return 0
    end = _number(upper, unsigned)
    first = None if end is None else _number(lower, unsigned)
    if first is not None and end is not None:
        span: int | None = end - first
    else:
        add = upper.defined_by(arith.AddIOp)
        flags = add and add.attributes.get("overflowFlags")
        exact = (
            isinstance(flags, arith.OverflowFlags) and ("nuw" if unsigned else "nsw") in flags.flags
        )
        is_offset = add and exact and add.operands[0] is lower
        span = _number(add.operands[1], unsigned) if add and is_offset else None
    if span is None:
        return None
    if span <= 0:
        return 0
    stride = _number(step, unsigned)
    return None if stride is None or stride <= 0 else -(-span // stride)


def _number(value: Value, unsigned: bool) -> int | None:
    constant = value.constant
    if not isinstance(constant, IntegerAttr):
        return None
    return constant.unsigned if unsigned else constant.signed


@pattern(ForOp)
def remove_trivial_loop(op: ForOp, rewriter: Rewriter) -> Outcome:
    lower, upper, step = op.operands[:3]
    trips = trip_count(lower, upper, step, unsigned=op.unsigned_cmp)
    if trips is None:
        return NoMatch("the number of iterations is unknown")
    if trips == 0:
        return rewriter.replace(op, op.init_args)
    if trips == 1:
        return rewriter.replace_with_block(op, op.body, [lower, *op.init_args])
    last = op.body.terminator
    if op.body.first is last and not any(map(op.defines, last.operands)):
        return rewriter.replace(op, last.operands[:])
    return NoMatch("the loop may do something more than once")


def _forgets_sizes(cast_source: Value, cast: Value) -> bool:
    exact, vague = cast_source.type, cast.type
    return (
        isinstance(exact, TensorType)
        and isinstance(vague, TensorType)
        and exact is not vague
        and exact.encoding is vague.encoding
        and all(b in (a, DYNAMIC) for a, b in zip(exact.shape, vague.shape, strict=True))
    )


def _has_shape_of(value: Value, origin: Value) -> bool:
    pending = [(value, origin)]
    while pending:
        value, origin = pending.pop()
        op, n = value.op, value.index
        if value is origin:
            continue
        if isinstance(op, ForOp):
            inner = op.body.terminator.operands[n], op.region_iter_args[n]
            pending += [inner, (op.init_args[n], origin)]
        elif isinstance(op, IfOp):
            pending += [(region.entry.terminator.operands[n], origin) for region in op.regions]
        elif op is not None and op.name in SHAPED_LIKE:
            pending.append((op.operands[SHAPED_LIKE[op.name]], origin))
        elif op is not None and op.dialect == "linalg" and op.regions:
            pending.append((op.operands[n - len(op.results)], origin))
        else:
            return False
    return True


@pattern(ForOp)
def carry_exact_tensor_type(op: ForOp, rewriter: Rewriter) -> Outcome:
    """Moves a tensor.cast of an initial value inside, if the yielded tensor keeps its sizes."""
    for n, result in enumerate(op.results):
        initial = op.operands[3 + n]
        cast = initial.op
        if (
            cast is None
            or cast.name != "tensor.cast"
            or not _forgets_sizes(cast.operands[0], initial)
        ):
            continue
        source, last = cast.operands[0], op.body.terminator
        if not result.has_one_use:
            continue
        is_cast_back = next(iter(result.users)).result_types == [source.type]
        if not is_cast_back and not _has_shape_of(last.operands[n], op.region_iter_args[n]):
            continue
        op.set_operand(3 + n, source)
        for value, point in ((op.region_iter_args[n], start_of(op.body)), (result, after(op))):
            users, value.type = list(value.users), source.type
            with rewriter.at(point):
                rewriter.replace_uses(
                    value, rewriter.value(type(cast), value, type=initial.type), users
                )
        with rewriter.at(before(last)):
            last.set_operand(n, rewriter.value(type(cast), last.operands[n], type=source.type))
        rewriter.modified(cast)
        return rewriter.modified(op)
    return NoMatch("no initial value is a cast")


@pattern(WhileOp)
def condition_holds_in_body(op: WhileOp, rewriter: Rewriter) -> Outcome:
    test = op.condition_op
    outcome: Outcome = NoMatch("the condition is not passed to the body")
    for passed, argument in zip(test.args, op.after.entry.arguments, strict=True):
        if passed is test.condition and argument.users:
            outcome = rewriter.replace_uses(argument, arith.bool_constant(rewriter, True))
    return outcome


@pattern(WhileOp)
def comparison_holds_in_body(op: WhileOp, rewriter: Rewriter) -> Outcome:
    """The body need not repeat the comparison that let it run."""
    outcome: Outcome = NoMatch("the body does not repeat the comparison")
    test = op.condition_op.condition.defined_by(arith.CmpIOp)
    if test is None:
        return outcome
    for passed, argument in zip(op.condition_op.args, op.after.entry.arguments, strict=True):
        if passed not in test.operands:
            continue
        expected = [argument if value is passed else value for value in test.operands]
        for user in list(argument.users):
            if not isinstance(user, arith.CmpIOp) or user.operands != expected:
                continue
            predicates = {test.predicate, user.predicate}
            if len(predicates) == 1 or predicates in _OPPOSITE_PREDICATES:
                outcome = rewriter.replace(
                    user, arith.bool_constant(rewriter, len(predicates) == 1)
                )
    return outcome


@pattern(WhileOp)
def align_passed_values(op: WhileOp, rewriter: Rewriter) -> Outcome:
    """If the condition only permutes the carried values, pass them on in their own order."""
    carried, passed = op.before.entry.arguments, op.condition_op.args
    if passed == carried or len(passed) != len(carried) or set(passed) != set(carried):
        return NoMatch("the condition does not pass a permutation")
    order = [passed.index(argument) for argument in carried]
    op.condition_op.args = carried
    body = op.after.entry
    body.arguments = [body.arguments[n] for n in order]
    op.results = tuple(op.results[n] for n in order)
    for position, (argument, result) in enumerate(zip(body.arguments, op.results, strict=True)):
        argument.index = result.index = position
    return rewriter.modified(op)


@pattern(WhileOp)
def move_guarded_work_to_body(op: WhileOp, rewriter: Rewriter) -> Outcome:
    """A branch on the loop's own condition, just before the test, belongs in the body."""
    test, body = op.condition_op, op.after.entry
    branch = test.previous
    if not isinstance(branch, IfOp) or branch.condition is not test.condition:
        return NoMatch("no branch on the condition comes last")
    then, otherwise = branch.then_block, branch.else_block
    if otherwise and otherwise.first is not otherwise.last:
        return NoMatch("the else block does work")
    users = then.walk()
    needed = dict.fromkeys(v for user in users for v in user.operands if v.block is op.before.entry)
    for passed, argument in zip(test.args, body.arguments, strict=True):
        if passed.op is branch:
            users += argument.users
            rewriter.replace_uses(argument, then.terminator.operands[passed.index])
    for value in needed:
        test.args = [*test.args, value]
        op.add_result(value.type)
        rewriter.replace_uses(value, body.add_argument(value.type, op.loc), users)
    rewriter.erase(then.terminator)
    rewriter.inline_block(then, start_of(body))
    rewriter.replace(branch, otherwise.terminator.operands[:] if otherwise else [])
    return rewriter.modified(op)


@pattern(ParallelOp)
def drop_trivial_dimensions(op: ParallelOp, rewriter: Rewriter) -> Outcome:
    ranges = list(zip(op.lower_bound, op.upper_bound, op.step, strict=True))
    trips = [trip_count(*bounds) for bounds in ranges]
    if 0 in trips:
        return rewriter.replace(op, op.init_vals)
    if 1 not in trips:
        return NoMatch("each dimension may run more than once")
    for n in reversed(range(len(ranges))):
        if trips[n] == 1:
            rewriter.replace_uses(op.induction_vars[n], ranges.pop(n)[0])
            op.body.erase_argument(n)
    if ranges:
        op.lower_bound, op.upper_bound, op.step = zip(*ranges, strict=True)
        return rewriter.modified(op)
    reduce = op.reduce_op
    rewriter.inline_block(op.body, before(op))
    for result, initial, value, region in zip(
        op.results, op.init_vals, reduce.operands, reduce.regions, strict=True
    ):
        last = region.entry.terminator
        rewriter.inline_block(region.entry, before(op), [initial, value])
        rewriter.replace_uses(result, last.operands[0])
        rewriter.erase(last)
    rewriter.erase(reduce)
    return rewriter.erase(op)


@pattern(ParallelOp)
def merge_nested_parallel(op: ParallelOp, rewriter: Rewriter) -> Outcome:
    inner = op.body.first
    if not isinstance(inner, ParallelOp) or inner.next is not op.body.last:
        return NoMatch("the body holds more than another parallel loop")
    if op.results or inner.results or any(map(op.defines, inner.operands)):
        return NoMatch("the loops reduce, or the inner bounds vary")
    op.lower_bound = op.lower_bound + inner.lower_bound
    op.upper_bound = op.upper_bound + inner.upper_bound
    op.step = op.step + inner.step
    op.attributes = {key: op.attributes[key] for key in op.declared.inherent}
    variables = [op.body.add_argument(v.type, v.loc) for v in inner.induction_vars]
    rewriter.replace_with_block(inner, inner.body, variables)
    return rewriter.modified(op)


PATTERNS = patterns_in(__name__)
