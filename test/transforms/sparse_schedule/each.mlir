// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-schedule=optimize | FileCheck %s
// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-schedule=optimize --sparse-reinterpret-map \
// RUN:   --sparsification --canonicalize --sparse-hold-elements --verify-semantics | FileCheck %s --check-prefix=LOOPS

#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton(soa)) }>

// CHECK-LABEL: func.func @vector
// CHECK:         merges = ["each", "branch"]
// LOOPS-LABEL: func.func @vector
// LOOPS-NOT:     scf.while
// LOOPS:         scf.for
// LOOPS-NOT:     scf.{{for|while}}
func.func @vector(%a: tensor<5x6xf64, #COO>, %x: tensor<6xf64>, %y: tensor<5xf64>) -> tensor<5xf64> {
  %r = linalg.matvec ins(%a, %x : tensor<5x6xf64, #COO>, tensor<6xf64>) outs(%y : tensor<5xf64>) -> tensor<5xf64>
  return %r : tensor<5xf64>
}

// A row of the result stays in registers for a whole run.
// CHECK-LABEL: func.func @columns
// CHECK:         merges = ["branch", "branch", "branch"]
// LOOPS-LABEL: func.func @columns
// LOOPS:         scf.while
func.func @columns(%a: tensor<5x6xf64, #COO>, %x: tensor<6x3xf64>, %y: tensor<5x3xf64>) -> tensor<5x3xf64> {
  %r = linalg.matmul ins(%a, %x : tensor<5x6xf64, #COO>, tensor<6x3xf64>) outs(%y : tensor<5x3xf64>) -> tensor<5x3xf64>
  return %r : tensor<5x3xf64>
}
