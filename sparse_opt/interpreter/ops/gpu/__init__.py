"""The gpu dialect. A kernel must know all the ops that wait before it meets any, nvvm's too."""

from sparse_opt.interpreter.ops import nvvm as nvvm
from sparse_opt.interpreter.ops.gpu import collectives as collectives
from sparse_opt.interpreter.ops.gpu import control_flow as control_flow
from sparse_opt.interpreter.ops.gpu import host as host
from sparse_opt.interpreter.ops.gpu import kernels as kernels
from sparse_opt.interpreter.ops.gpu import sparse_library as sparse_library
