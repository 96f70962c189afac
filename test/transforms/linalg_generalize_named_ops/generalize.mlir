// RUN: sparse-opt %s --linalg-generalize-named-ops --mlir-print-local-scope | FileCheck %s

!in = tensor<?x?x?xi8>
!out = tensor<?x?x?xi32>

// CHECK-LABEL: @convolution
// CHECK-NEXT: (d0, d1 * 2 + d3 * 3, d4)
// CHECK-SAME: ["parallel", "parallel", "parallel", "reduction", "reduction"]
// CHECK: arith.extsi
// CHECK-NEXT: arith.extsi
// CHECK-NEXT: arith.muli
// CHECK-NEXT: arith.addi %out
func.func @convolution(%a: !in, %b: !in, %c: !out) -> !out {
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}
      ins(%a, %b : !in, !in) outs(%c : !out) -> !out
  return %0 : !out
}

// CHECK-LABEL: @unsigned
// CHECK: arith.extui %in : i8 to i32
func.func @unsigned(%a: !in, %c: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %0 = linalg.batch_reduce_matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : !in, !in) outs(%c : tensor<?x?xi32>) -> tensor<?x?xi32>
  return %0 : tensor<?x?xi32>
}

// CHECK-LABEL: @map_and_reduce
// CHECK-NEXT: linalg.generic {{.*}} ["parallel", "parallel", "parallel"]
// CHECK: linalg.generic {{.*}} ["parallel", "reduction", "reduction"]
func.func @map_and_reduce(%a: !out, %v: tensor<?xi32>) -> tensor<?xi32> {
  %0 = linalg.map { arith.muli } ins(%a, %a : !out, !out) outs(%a : !out)
  %1 = linalg.reduce { arith.addi } ins(%0 : !out) outs(%v : tensor<?xi32>) dimensions = [1, 2]
  return %1 : tensor<?xi32>
}
