"""Calls of kernels that run on a GPU.

kernel      what users call
fitting     operands on the device, made to suit their parameters
function    a call of the compiled code, and its results
session     the card, stream and memory of a call
transfers   operands of the host, there and back
routines    small programs that copy, cast and convert on the device
"""

import sparse_opt.runtime.cuda  # noqa: F401 - it names the packages that are missing
