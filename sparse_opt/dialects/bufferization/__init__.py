"""The bufferization dialect: from tensors to memrefs and back."""

from sparse_opt.dialects.bufferization.builders import (
    alloc_tensor,
    buffer_type,
    clone,
    dealloc_tensor,
    tensor_type,
    to_buffer,
    to_tensor,
)
from sparse_opt.dialects.bufferization.ops import (
    AllocTensorOp,
    CloneOp,
    DeallocOp,
    DeallocTensorOp,
    MaterializeInDestinationOp,
    ToBufferOp,
    ToTensorOp,
)

__all__ = [
    "AllocTensorOp",
    "CloneOp",
    "DeallocOp",
    "DeallocTensorOp",
    "MaterializeInDestinationOp",
    "ToBufferOp",
    "ToTensorOp",
    "alloc_tensor",
    "buffer_type",
    "clone",
    "dealloc_tensor",
    "tensor_type",
    "to_buffer",
    "to_tensor",
]
