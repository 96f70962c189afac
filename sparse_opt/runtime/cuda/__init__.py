"""All that talks to NVIDIA's driver and libraries.

driver, devices            the driver's calls and failures; a card, its context and its pool
ledger                     acquisitions with their releases, which Ctrl-C cannot part
resources                  what the driver has made for us, and that frees itself:
memory, streams, modules   buffers; queues and events; device code and its launches
libraries                  the signatures of what ctypes calls: cuSPARSE, and a ledger's steps
matrices, repacking        operands of those, and copies in the shapes that they demand
products                   their products, in cusparse and cusparselt
calls                      what one call of a program has made, which its end frees
wrappers/                  the mgpu functions, which compiled programs call
"""

from sparse_opt.runtime.errors import require_packages

require_packages("cuda.bindings", "cuda.pathfinder", extra="gpu")
