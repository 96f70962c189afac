"""Gives each operand that cannot be used in place a `bufferization.alloc_tensor` of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from sparse_opt.bufferize.analysis import Analysis
from sparse_opt.bufferize.contents import Contents
from sparse_opt.bufferize.flow import Use
from sparse_opt.bufferize.options import Options, Spaces
from sparse_opt.bufferize.program import Program
from sparse_opt.dialects import bufferization, func, tensor
from sparse_opt.formats.encoding import encoding_of
from sparse_opt.ir import (
    Builder,
    Op,
    TensorType,
    Value,
    after,
    before,
)
from sparse_opt.passes.decisions import announce_addition


def analyses(root: Op, options: Options) -> Iterator[Analysis]:
    program = Program(root, options)
    for scope in program.calls.scopes:
        analysis = Analysis(scope, program)
        if isinstance(scope, func.FuncOp) and scope.body.blocks and options.analyzes(scope):
            program.summaries[scope] = analysis.summary(scope)
        yield analysis


def insert_copies(root: Op, options: Options, wanted: Callable[[Op], bool] = bool) -> None:
    """Afterwards, any op inside `root` that is `wanted` may overwrite its destination."""
    for analysis in analyses(root, options):
        contents = analysis.contents
        uses = [use for use in reversed(contents.accesses) if use in analysis.copied]
        uses = [use for use in uses if wanted(use.op)]
        # All is asked before anything changes, since the answers go by value.
        # Only as a copy does a new tensor tell which memory space it belongs in.
        copies_all = options.spaces is Spaces.NONE
        plans = [(u, copies_all or _needs_copy(u, contents), _is_view(u, contents)) for u in uses]
        for use, keep_contents, is_view in plans:
            what = f"{'copy of' if keep_contents else 'new buffer for'} operand {use.position}"
            b = Builder(before(use.op), use.op.loc)
            announce_addition(b, what, analysis.copied[use], use.value.type)
            (_separate_result if is_view else _separate_operand)(use, keep_contents)


def _needs_copy(use: Use, contents: Contents) -> bool:
    return contents.needs_contents(use) and not contents.is_blank(use.value)


def _is_view(use: Use, contents: Contents) -> bool:
    """Whether the op only gives a view of its operand, which may be less to copy."""
    access = contents.accesses[use]
    if access.writes or len(access.aliases) != 1:
        return False
    (view,) = access.aliases
    # A slice of a sparse tensor has no storage of its own to allocate.
    is_dense = isinstance(view.type, TensorType) and not encoding_of(view.type)
    return use.op.results == (view,) and is_dense and len(contents.sources[view]) == 1


def _separate_operand(use: Use, keep_contents: bool) -> None:
    b = Builder(before(use.op), use.op.loc)
    source = use.value
    while not isinstance(source.type, TensorType):
        cast = source.defined_by(tensor.CastOp)
        if cast is None:
            raise use.op.error(f"needs a copy of a {source.type}, which takes a known rank")
        source = cast.source
    fresh = _allocate_like(b, source, keep_contents)
    use.op.set_operand(use.position, tensor.cast_if_needed(b, fresh, use.value.type))


def _separate_result(use: Use, keep_contents: bool) -> None:
    view = use.op.result
    users = list(view.users)
    view.replace_uses(
        _allocate_like(Builder(after(use.op), use.op.loc), view, keep_contents), users
    )


def _allocate_like(b: Builder, source: Value, keep_contents: bool) -> Value:
    if keep_contents:
        return bufferization.alloc_tensor(b, source.type, copy=source)
    return bufferization.alloc_tensor(b, source.type, _dynamic_sizes(b, source))


def _dynamic_sizes(b: Builder, source: Value) -> list[Value]:
    op = source.op
    if isinstance(op, tensor.EmptyOp):
        return op.dynamic_sizes
    if isinstance(op, bufferization.AllocTensorOp) and op.copy is None:
        return op.dynamic_sizes
    if isinstance(op, tensor.ExtractSliceOp):
        return op.sizes
    return tensor.dynamic_sizes(b, source)
