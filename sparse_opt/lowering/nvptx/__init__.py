"""Device code: from a gpu.module to the llvm and nvvm dialects, and from there to PTX.

binaries, modules   the steps in order; `refusals` checks before them, and `room` after
rules/              for the ops of the gpu dialect, and for others where a GPU differs
libdevice           math functions; `complex_functions` has those that it lacks
ptx                 what LLVM's NVPTX back end makes of it; `intrinsics` and `widening` prepare
active_lanes        the masks for the lanes that come to an op, by votes at the branches before it
tools               NVIDIA's assembler, for those who want machine code
packages, spaces    where NVIDIA's files are; the address spaces
"""
