"""Runs compiled kernels on NumPy and SciPy operands.

signature, sizes   what a function takes and gives, as plain values
data/              operands and results as NumPy and SciPy values; needs no JIT
files/             .mtx, .tns, .npy and .npz
native/            the JIT, and the support code in LLVM IR: memory, threads, faults
cuda/              NVIDIA's driver and libraries
device/            kernels on a GPU: their operands, streams and transfers
compiler, cache    from text to an object file, once
kernel             what users call
export/            an object file and a C header, for programs without Python
"""
