"""What `sparse_opt` exports from this package, once its dependencies are known to be there."""

from sparse_opt.runtime.errors import require_packages

require_packages("llvmlite", "scipy")

import sparse_opt.runtime.native.function  # noqa: E402, F401 - so that no first call pays for it
from sparse_opt.runtime.data.tensor import SparseTensor  # noqa: E402
from sparse_opt.runtime.kernel import Kernel, compile  # noqa: E402
from sparse_opt.runtime.to_device import to_device  # noqa: E402

__all__ = ["Kernel", "SparseTensor", "compile", "to_device"]
