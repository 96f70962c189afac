// RUN: sparse-opt %s --stage-sparse-ops | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#Shuffled = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed(nonordered)) }>

// CHECK-LABEL: @other_order
// CHECK-NEXT: %0 = sparse_tensor.convert %arg0
// CHECK-NEXT: %1 = sparse_tensor.reorder_coo hybrid_quick_sort %0
// CHECK-NEXT: %2 = sparse_tensor.convert %1
// CHECK-NEXT: bufferization.dealloc_tensor %1
// CHECK-NEXT: return %2
func.func @other_order(%a: tensor<3x5xf32, #CSR>) -> tensor<3x5xf32, #CSC> {
  %r = sparse_tensor.convert %a : tensor<3x5xf32, #CSR> to tensor<3x5xf32, #CSC>
  return %r : tensor<3x5xf32, #CSC>
}

// CHECK-LABEL: @same_order
// CHECK-NEXT: sparse_tensor.convert
// CHECK-NEXT: return
func.func @same_order(%a: tensor<3x5xf32>) -> tensor<3x5xf32, #CSR> {
  %r = sparse_tensor.convert %a : tensor<3x5xf32> to tensor<3x5xf32, #CSR>
  return %r : tensor<3x5xf32, #CSR>
}

// The rows must come in order even though the columns need not.
// CHECK-LABEL: @partly_unordered
// CHECK: sparse_tensor.reorder_coo
func.func @partly_unordered(%a: tensor<3x5xf32, #CSC>) -> tensor<3x5xf32, #Shuffled> {
  %r = sparse_tensor.convert %a : tensor<3x5xf32, #CSC> to tensor<3x5xf32, #Shuffled>
  return %r : tensor<3x5xf32, #Shuffled>
}

// CHECK-LABEL: @side_by_side
// CHECK-NEXT: %0 = sparse_tensor.concatenate
// CHECK-NEXT: %1 = sparse_tensor.reorder_coo hybrid_quick_sort %0
// CHECK-NEXT: return %1
func.func @side_by_side(%a: tensor<3x5xf32, #CSR>) -> tensor<3x10xf32, #COO> {
  %r = sparse_tensor.concatenate %a, %a {dimension = 1 : index}
      : tensor<3x5xf32, #CSR>, tensor<3x5xf32, #CSR> to tensor<3x10xf32, #COO>
  return %r : tensor<3x10xf32, #COO>
}

// CHECK-LABEL: @nothing_inserted
// CHECK-NEXT: %0 = bufferization.alloc_tensor()
// CHECK-NEXT: %1 = sparse_tensor.load %0 hasInserts
// CHECK-NEXT: return %1
func.func @nothing_inserted() -> tensor<3x5xf32, #CSR> {
  %r = bufferization.alloc_tensor() : tensor<3x5xf32, #CSR>
  return %r : tensor<3x5xf32, #CSR>
}
