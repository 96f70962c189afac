"""The functions of LLVM's runtime libraries that Python supplies; native/*.ll has the others.

Each takes its arguments as integers, pointers too, and returns an integer or None. A name with
`_mlir_ciface_` before it takes pointers to the descriptors of its memrefs.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable
from functools import cache, partial

HostFunction = Callable[..., int | None]

_VALUE = "(F64|F32|F16|BF16|I64|I32|I16|I8|C64|C32|Ind)"
_WIDTH = "(0|64|32|16|8)"
_C = "_mlir_ciface_"

# The name's pattern, whose groups become the first arguments, and where the function is.
_FUNCTIONS = {
    f"printMemref{_VALUE}": "memrefs.print_by_rank",
    f"{_C}printMemref{_VALUE}": "memrefs.print_unranked",
    f"{_C}printMemref([0-9])d{_VALUE}": "memrefs.print_ranked",
    f"{_C}printMemrefShape{_VALUE}": "memrefs.print_shape",
    f"verifyMemRef{_VALUE}": "memrefs.verify_by_rank",
    f"{_C}verifyMemRef{_VALUE}": "memrefs.verify_unranked",
    f"{_C}stdSort{_VALUE}": "memrefs.sort",
    "rtsrand": "random_numbers.create",
    "rtrand": "random_numbers.draw",
    "rtdrand": "c_memory.release",
    f"{_C}shuffle": "random_numbers.shuffle",
    "getTensorFilename": "tensor_io.tensor_filename",
    f"{_C}createCheckedSparseTensorReader": "tensor_io.create_reader",
    f"{_C}getSparseTensorReaderDimSizes": "tensor_io.reader_sizes",
    "getSparseTensorReaderNSE": "tensor_io.reader_count",
    f"{_C}getSparseTensorReaderReadToBuffers{_WIDTH}{_VALUE}": "tensor_io.read_to_buffers",
    "delSparseTensorReader": "c_memory.release",
    "createSparseTensorWriter": "tensor_io.create_writer",
    f"{_C}outSparseTensorWriterMetaData": "tensor_io.write_sizes",
    f"{_C}outSparseTensorWriterNext{_VALUE}": "tensor_io.write_entry",
    "delSparseTensorWriter": "tensor_io.close_writer",
    f"{_C}newSparseTensor": "stored_tensors.new",
    f"{_C}sparsePositions{_WIDTH}": "stored_tensors.positions",
    f"{_C}sparseCoordinates{_WIDTH}": "stored_tensors.coordinates",
    f"{_C}sparseCoordinatesBuffer{_WIDTH}": "stored_tensors.interleaved_coordinates",
    f"{_C}sparseValues{_VALUE}": "stored_tensors.values",
    f"{_C}lexInsert{_VALUE}": "stored_tensors.insert",
    f"{_C}expInsert{_VALUE}": "stored_tensors.insert_expanded",
    "endLexInsert": "stored_tensors.end_inserting",
    "sparseLvlSize": "stored_tensors.level_size",
    "sparseDimSize": "stored_tensors.dimension_size",
    "delSparseTensor": "c_memory.release",
}


@cache
def host_function(name: str) -> HostFunction | None:
    for pattern, home in _FUNCTIONS.items():
        if found := re.fullmatch(pattern, name):
            module, _, function = home.partition(".")
            defined = getattr(importlib.import_module(f"{__name__}.{module}"), function)
            return partial(defined, *found.groups())
    return None
