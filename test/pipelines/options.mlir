// RUN: sparse-opt %examples/spmv.mlir --linalg-generalize-named-ops --sparsification-and-bufferization \
// RUN:   | FileCheck %s --check-prefix=BUFFERS
// RUN: sparse-opt %examples/spmv.mlir --linalg-generalize-named-ops \
// RUN:   --sparsification-and-bufferization="parallelization-strategy=dense-outer-loop vl=4" \
// RUN:   | FileCheck %s --check-prefix=TUNED
// RUN: sparse-opt %examples/spmv.mlir --sparsifier | FileCheck %s --check-prefix=LIBRARY
// RUN: sparse-opt %examples/spmv.mlir --emit=llvm \
// RUN:   --sparsifier="enable-runtime-library=false vl=4 reassociate-fp-reductions" | FileCheck %s --check-prefix=LLVM
// RUN: not sparse-opt %examples/spmv.mlir --sparsifier="enable-gpu-libgen target=gpu" 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: not sparse-opt %examples/spmv.mlir --sparsifier=gpu-triple=amdgcn-amd-amdhsa 2>&1 | FileCheck %s --check-prefix=TRIPLE
// RUN: not sparse-opt %examples/spmv.mlir --sparsifier="parallelization-strategy=dense-outer-loop \
// RUN:   gpu-triple=nvptx64-nvidia-cuda gpu-chip=hopper" 2>&1 | FileCheck %s --check-prefix=CHIP
// RUN: sparse-opt %examples/spmv.mlir --sparsifier="parallelization-strategy=dense-outer-loop \
// RUN:   gpu-triple=nvptx64-nvidia-cuda gpu-chip=sm_80 gpu-features=+ptx71 gpu-format=llvm gpu-num-threads=96" \
// RUN:   | FileCheck %s --check-prefix=GPU
// RUN: sparse-opt %examples/spmv.mlir --sparsifier="enable-x86vector enable-arm-neon enable-arm-sve enable-amx" \
// RUN:   | FileCheck %s --check-prefix=LIBRARY
// RUN: sparse-opt %examples/spmv.mlir --sparsifier=test-bufferization-analysis-only \
// RUN:   | FileCheck %s --check-prefix=ANALYSIS

// BUFFERS: func.func @spmv(%arg0: memref<?xindex>, %arg1: memref<?xindex>, %arg2: memref<?xf64>,
// BUFFERS-NOT: tensor<
// BUFFERS: scf.for

// TUNED: scf.parallel
// TUNED: vector.gather {{.*}} into vector<4xf64>

// LIBRARY: llvm.func @spmv(%arg0: !llvm.ptr,
// LIBRARY: llvm.call @sparseValuesF64

// LLVM: define {{.*}} @spmv(
// LLVM: call reassoc double @llvm.vector.reduce.fadd

// REFUSED: error: --sparsifier cannot call a GPU's library with target=gpu

// TRIPLE: error: 'gpu-triple' can be nvptx64-nvidia-cuda

// CHIP: error: {{.*}} the chip 'hopper', which LLVM does not know

// GPU: gpu.binary @sparse_kernels {{.*}}<chip = "sm_80", features = "+ptx71">, offload = "BC
// GPU: %[[THREADS:.*]] = llvm.mlir.constant(96 :
// GPU: gpu.launch_func {{.*}} threads in (%[[THREADS]],

// ANALYSIS: linalg.generic {{.*}}__inplace_operands_attr__ = ["true", "true", "true"]
