"""What `sparse_opt` exports from this package, once its dependencies are known to be there."""

import sparse_opt.runtime.public  # noqa: F401 - it names the packages that are missing
from sparse_opt.frontend.jit import jit
from sparse_opt.frontend.loops import fori_loop, while_loop

__all__ = ["fori_loop", "jit", "while_loop"]
