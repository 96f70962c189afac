// RUN: sparse-opt %s --canonicalize | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

// CHECK-LABEL: func @empty
// CHECK-NEXT:    %0 = tensor.empty() : tensor<4x3xf32, #sparse>
// CHECK-NEXT:    return %0
func.func @empty(%n: index) -> tensor<4x3xf32, #CSR> {
  %c4 = arith.constant 4 : index
  %0 = tensor.empty(%c4, %n) : tensor<?x?xf32, #CSR>
  %1 = tensor.cast %0 : tensor<?x?xf32, #CSR> to tensor<4x3xf32, #CSR>
  return %1 : tensor<4x3xf32, #CSR>
}

// CHECK-LABEL: func @concat
// CHECK:         tensor.concat {{.*}} : (tensor<2x3xf32, #sparse>, tensor<2x3xf32, #sparse>) -> tensor<4x3xf32, #sparse>
func.func @concat(%a: tensor<2x?xf32, #CSR>, %b: tensor<2x3xf32, #CSR>) -> tensor<?x?xf32, #CSR> {
  %0 = tensor.concat dim(0) %a, %b : (tensor<2x?xf32, #CSR>, tensor<2x3xf32, #CSR>) -> tensor<?x?xf32, #CSR>
  return %0 : tensor<?x?xf32, #CSR>
}

// CHECK-LABEL: func @no_sparse_constant
// CHECK:         tensor.expand_shape
func.func @no_sparse_constant() -> tensor<2x2xf32, #CSR> {
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  %0 = tensor.expand_shape %ones [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32, #CSR>
  return %0 : tensor<2x2xf32, #CSR>
}
