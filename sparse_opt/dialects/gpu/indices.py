"""Where a thread stands in its launch, and how large the launch is."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.gpu.attributes import AXES, Dimension
from sparse_opt.ir import Attr, IntegerAttr, Op, OptionalAttr, Result, Value, index
from sparse_opt.ir.constraints import INDEX
from sparse_opt.ir.traits import PURE


class IndexOp(Op, traits=[PURE]):
    upper_bound = OptionalAttr(
        IntegerAttr, type=index, where=("an index", lambda bound: bound.type is index)
    )
    output = Result(INDEX)


class AxisIndexOp(IndexOp):
    syntax = "$dimension (`upper_bound` $upper_bound^)? attr-dict"
    dimension = Attr(Dimension)

    @property
    def axis(self) -> int:
        """0, 1 or 2, for x, y or z."""
        return AXES.index(self.dimension.value)

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.output, f"{self.name.removeprefix('gpu.')}_{self.dimension.value}")]


class ThreadIdOp(AxisIndexOp, name="gpu.thread_id"):
    """Within its block."""


class BlockIdOp(AxisIndexOp, name="gpu.block_id"):
    """Within the grid."""


class BlockDimOp(AxisIndexOp, name="gpu.block_dim"):
    """Threads in a block."""


class GridDimOp(AxisIndexOp, name="gpu.grid_dim"):
    """Blocks in the grid."""


class GlobalIdOp(AxisIndexOp, name="gpu.global_id"):
    """`block_id * block_dim + thread_id`"""


class ClusterIdOp(AxisIndexOp, name="gpu.cluster_id"):
    """Within the grid."""


class ClusterDimOp(AxisIndexOp, name="gpu.cluster_dim"):
    """Clusters in the grid."""


class ClusterBlockIdOp(AxisIndexOp, name="gpu.cluster_block_id"):
    """Of the block within its cluster."""


class ClusterDimBlocksOp(AxisIndexOp, name="gpu.cluster_dim_blocks"):
    """Blocks in a cluster."""


class LaneIdOp(IndexOp, name="gpu.lane_id"):
    """Of the thread within its subgroup, which NVIDIA calls a warp."""

    syntax = "(`upper_bound` $upper_bound^)? attr-dict"


class SubgroupIndexOp(IndexOp):
    syntax = "(`upper_bound` $upper_bound^)? attr-dict `:` type($output)"


class SubgroupIdOp(SubgroupIndexOp, name="gpu.subgroup_id"):
    """Within its block."""


class SubgroupSizeOp(SubgroupIndexOp, name="gpu.subgroup_size"):
    """Lanes in a subgroup."""


class NumSubgroupsOp(SubgroupIndexOp, name="gpu.num_subgroups"):
    """Subgroups in a block."""
