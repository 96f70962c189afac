// RUN: sparse-opt %s --sparse-tensor-codegen --canonicalize | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

// CHECK-LABEL: func.func @no_rows(
// CHECK: sparse_tensor.push_back
// CHECK-NOT: sparse_tensor.push_back
func.func @no_rows(%n: index) -> tensor<?x4xf32, #CSR> {
  %rows = arith.subi %n, %n : index
  %t = tensor.empty(%rows) : tensor<?x4xf32, #CSR>
  return %t : tensor<?x4xf32, #CSR>
}

// CHECK-LABEL: func.func @no_entries_expected(
// CHECK: %[[ROOM:.*]] = arith.maxsi %arg0, %c1
// CHECK: memref.alloc(%[[ROOM]]) : memref<?xf32>
func.func @no_entries_expected(%hint: index) -> tensor<4x4xf32, #CSR> {
  %t = bufferization.alloc_tensor() size_hint=%hint : tensor<4x4xf32, #CSR>
  return %t : tensor<4x4xf32, #CSR>
}
