// RUN: sparse-opt %s --linalg-fuse-elementwise-ops | FileCheck %s

#SV = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#i = affine_map<(i) -> (i)>
#ij = affine_map<(i, j) -> (i, j)>
#unary = {indexing_maps = [#i, #i], iterator_types = ["parallel"]}
#binary = {indexing_maps = [#i, #i, #i], iterator_types = ["parallel"]}
!v = tensor<4xf32>
!sv = tensor<4xf32, #SV>
!m = tensor<4x4xf32>
!sm = tensor<4x4xf32, #CSR>

// CHECK-LABEL: @chain
// CHECK: linalg.generic {{.*}} ins(%arg0 : tensor<4xf32, #sparse>) outs(%0 :
// CHECK-NEXT: ^bb0
// CHECK-NEXT: %[[N:.*]] = arith.negf %in
// CHECK-NEXT: %[[P:.*]] = arith.mulf %[[N]], %cst
// CHECK-NEXT: arith.addf %[[P]], %in
// CHECK-NOT: linalg.generic
func.func @chain(%a: !sv, %o: !v) -> !v {
  %two = arith.constant dense<2.0> : !v
  %0 = linalg.generic #binary ins(%a, %two : !sv, !v) outs(%o : !v) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %n = arith.negf %x : f32
    %p = arith.mulf %n, %y : f32
    linalg.yield %p : f32
  } -> !v
  %1 = linalg.generic #binary ins(%0, %a : !v, !sv) outs(%o : !v) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %s = arith.addf %x, %y : f32
    linalg.yield %s : f32
  } -> !v
  return %1 : !v
}

// CHECK-LABEL: @fill_and_dead_result
// CHECK: linalg.generic {{.*}} ins(%arg1 : tensor<4xf32>)
// CHECK-NEXT: ^bb0(%in: f32, %out: f32):
// CHECK-NEXT: arith.addf %arg0, %in
// CHECK-NEXT: linalg.yield
func.func @fill_and_dead_result(%c: f32, %a: !v, %o: !v) -> !v {
  %f = linalg.fill ins(%c : f32) outs(%o : !v) -> !v
  %0:2 = linalg.generic {indexing_maps = [#i, #i, #i, #i], iterator_types = ["parallel"]}
      ins(%f, %a : !v, !v) outs(%o, %o : !v, !v) {
  ^bb0(%x: f32, %y: f32, %z: f32, %w: f32):
    %s = arith.addf %x, %y : f32
    %t = arith.mulf %w, %y : f32
    linalg.yield %s, %t : f32, f32
  } -> (!v, !v)
  return %0#0 : !v
}

// CHECK-LABEL: @transposed_constant
// CHECK-NEXT: dense<{{.}}[1, 4], [2, 5], [3, 6]]>
func.func @transposed_constant(%o: tensor<3x2xi32>) -> tensor<3x2xi32> {
  %k = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %0 = linalg.transpose ins(%k : tensor<2x3xi32>) outs(%o : tensor<3x2xi32>) permutation = [1, 0]
  return %0 : tensor<3x2xi32>
}

// CHECK-LABEL: @collapsed_input
// CHECK: linalg.generic {{.*}} ins(%arg0 : tensor<2x2xf32>)
// CHECK: affine.apply
// CHECK: tensor.collapse_shape
func.func @collapsed_input(%a: tensor<2x2xf32>, %o: !v) -> !v {
  %flat = tensor.collapse_shape %a [[0, 1]] : tensor<2x2xf32> into !v
  %0 = linalg.generic #unary ins(%flat : !v) outs(%o : !v) {
  ^bb0(%x: f32, %z: f32):
    %i = linalg.index 0 : index
    %w = arith.index_cast %i : index to i32
    %f = arith.sitofp %w : i32 to f32
    %s = arith.addf %x, %f : f32
    linalg.yield %s : f32
  } -> !v
  return %0 : !v
}

// CHECK-LABEL: @expanded_result
// CHECK: tensor.expand_shape %arg0
// CHECK: %[[R:.*]] = linalg.generic
// CHECK: return %[[R]]
func.func @expanded_result(%a: !v, %o: !v) -> tensor<2x2xf32> {
  %0 = linalg.exp ins(%a : !v) outs(%o : !v) -> !v
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [2, 2] : !v into tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}
