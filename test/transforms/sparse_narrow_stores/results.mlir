// RUN: sparse-opt --einsum "ij,jk->ik" --formats csr:f32,dense,dense --linalg-generalize-named-ops --sparsification-and-bufferization="optimize widen-sums" --verify-semantics 2>&1 | FileCheck %s --check-prefix=ROWS
// RUN: sparse-opt --einsum "ij,jk->ik" --formats bsr2x2:f32,dense,dense --sparsification-and-bufferization="optimize widen-sums" --verify-semantics 2>&1 | FileCheck %s --check-prefix=ROWS
// RUN: sparse-opt --einsum "ij,jk->ik" --formats csc:f32,dense,dense --sparsification-and-bufferization="optimize widen-sums" | FileCheck %s --check-prefix=SCATTER

// A row is complete when it leaves the registers.
// ROWS-NOT:  memref<?x?xf64>
// ROWS:      arith.addf {{.*}} : vector<32xf32>
// ROWS:      arith.addf {{.*}} : vector<32xf64>
// ROWS:      arith.truncf {{.*}} : vector<32xf64> to vector<32xf32>
// ROWS-NOT:  memref<?x?xf64>

// SCATTER: memref.alloc{{.*}} : memref<?x?xf64>
// SCATTER: memref.alloc{{.*}} : memref<?x?xf32>
