"""All that talks to NVIDIA's driver and libraries.

driver      its calls, and what their failures mean
devices     a card, its context and its pool of memory
resources   what the driver has made for us, and that frees itself
memory, streams, modules
calls       what one call of a program has made, which its end frees
"""

from sparse_opt.runtime.errors import require_packages

require_packages("cuda.bindings", "cuda.pathfinder", extra="gpu")
