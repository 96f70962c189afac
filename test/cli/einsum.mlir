// RUN: sparse-opt --einsum "ij,jk->ik" --formats "csr:f32,(j, k) -> (k : dense, j : compressed),coo" | FileCheck %s
// RUN: not sparse-opt --einsum "ij,j->i" --formats csr 2>&1 | FileCheck %s --check-prefix=COUNT

// CHECK-DAG: #[[CSR:.*]] = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
// CHECK-DAG: #[[CSC:.*]] = #sparse_tensor.encoding<{ map = (d0, d1) -> (d1 : dense, d0 : compressed) }>
// CHECK-DAG: #[[COO:.*]] = #sparse_tensor.encoding<{{.*}}singleton(soa)
// CHECK: @einsum(%arg0: tensor<?x?xf32, #[[CSR]]>, %arg1: tensor<?x?xf32, #[[CSC]]>) -> tensor<?x?xf32, #[[COO]]>
// CHECK: iterator_types = ["parallel", "reduction", "parallel"]
// CHECK: arith.mulf
// CHECK-NEXT: arith.addf

// COUNT: error: 'ij,j->i' has 2 operands and a result, so it takes 2 or 3 formats, not 1
