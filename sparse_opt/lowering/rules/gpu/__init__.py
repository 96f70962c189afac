"""Lowers the host's ops of the gpu dialect, to calls of the functions of LLVM's CUDA runtime."""

from sparse_opt.lowering.rules.gpu import launches as launches
from sparse_opt.lowering.rules.gpu import memory as memory
from sparse_opt.lowering.rules.gpu import sparse_library as sparse_library
