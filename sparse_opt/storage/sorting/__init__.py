"""Generates the functions behind sparse_tensor.sort.

Each takes the range `lo` up to, not with, `hi`, and then the arrays.
"""

from __future__ import annotations

from sparse_opt.dialects import arith, math, memref
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import DYNAMIC, MemRefType, Value, i64
from sparse_opt.rewrite import Outcome, Rewriter, pattern
from sparse_opt.storage.helpers import Helpers
from sparse_opt.storage.sorting.heap import HEAP_SORT
from sparse_opt.storage.sorting.quick import HYBRID_SORT, QUICK_SORT
from sparse_opt.storage.sorting.rows import Rows
from sparse_opt.storage.sorting.stable import STABLE_SORT

_ROUTINES = {
    st.HYBRID_QUICK_SORT: HYBRID_SORT,
    st.INSERTION_SORT_STABLE: STABLE_SORT,
    st.QUICK_SORT: QUICK_SORT,
    st.HEAP_SORT: HEAP_SORT,
}


@pattern(st.SortOp)
def sort(op: st.SortOp, b: Rewriter, helpers: Helpers, may_recurse: bool) -> Outcome:
    def of_any_size(array: Value) -> Value:
        return memref.cast_if_needed(b, array, array.typed(MemRefType).replace(shape=(DYNAMIC,)))

    zero, keys = arith.index_constant(b, 0), op.perm_map.positions
    assert keys is not None
    rows = Rows(b, helpers, keys, op.row_width, [*map(of_any_size, (op.xy, *op.ys))])
    is_quick = op.algorithm in (st.HYBRID_QUICK_SORT, st.QUICK_SORT)
    algorithm = st.HEAP_SORT if is_quick and not may_recurse else op.algorithm
    depth = []
    if algorithm is st.HYBRID_QUICK_SORT:
        count = arith.index_cast(b, arith.subi(b, op.n, zero), i64)
        depth.append(arith.subi(b, arith.int_constant(b, i64.width, i64), math.ctlz(b, count)))
    rows.call(_ROUTINES[algorithm], zero, op.n, *depth)
    return b.erase(op)
