// RUN: sparse-opt %s --pre-sparsification-rewrite | FileCheck %s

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

// CHECK-LABEL: @sampled_into_dense
// CHECK-NEXT: %[[ZEROS:.*]] = arith.constant dense<0.000000e+00>
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[ZEROS]] :
// CHECK-NOT: linalg.generic
func.func @sampled_into_dense(%s: !sm, %a: !m) -> !m {
  %zeros = arith.constant dense<0.0> : !m
  %0 = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
      affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]}
      ins(%a, %a : !m, !m) outs(%zeros : !m) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %p = arith.mulf %x, %y : f32
    %t = arith.addf %z, %p : f32
    linalg.yield %t : f32
  } -> !m
  %e = tensor.empty() : !m
  %1 = linalg.generic {indexing_maps = [#ij, #ij, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%s, %0 : !sm, !m) outs(%e : !m) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %p = arith.mulf %x, %y : f32
    linalg.yield %p : f32
  } -> !m
  return %1 : !m
}

// CHECK-LABEL: @row_maximum
// CHECK: %[[U:.*]] = sparse_tensor.unary %in
// CHECK: arith.maximumf %[[U]], %out
func.func @row_maximum(%a: !sm, %o: !v) -> !v {
  %0 = linalg.generic {indexing_maps = [#ij, affine_map<(i, j) -> (i)>],
                       iterator_types = ["parallel", "reduction"]} ins(%a : !sm) outs(%o : !v) {
  ^bb0(%x: f32, %z: f32):
    %p = arith.maximumf %x, %z : f32
    linalg.yield %p : f32
  } -> !v
  return %0 : !v
}

// CHECK-LABEL: @select_tests_a_choice
// CHECK: right = {
// CHECK: arith.cmpf ogt, %cst, %in_0
func.func @select_tests_a_choice(%a: !sv, %b: !v, %o: !v) -> !v {
  %0 = linalg.generic #binary ins(%a, %b : !sv, !v) outs(%o : !v) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %test = arith.cmpf ogt, %x, %y : f32
    %s = arith.select %test, %x, %y : f32
    linalg.yield %s : f32
  } -> !v
  return %0 : !v
}

// The sum relies on the zeros of the empty sparse tensor.
// CHECK-LABEL: @sum_into_sparse
// CHECK: sparse_tensor.convert
func.func @sum_into_sparse(%a: !sv) -> !v {
  %e = tensor.empty() : !sv
  %0 = linalg.generic #unary ins(%a : !sv) outs(%e : !sv) {
  ^bb0(%x: f32, %z: f32):
    %s = arith.addf %x, %z : f32
    linalg.yield %s : f32
  } -> !sv
  %1 = sparse_tensor.convert %0 : !sv to !v
  return %1 : !v
}

// CHECK-LABEL: @result_is_widened
// CHECK: } -> tensor<4xf32, #sparse
// CHECK-NEXT: sparse_tensor.convert
func.func @result_is_widened(%a: !sv) -> tensor<4xf64, #SV> {
  %e = tensor.empty() : !sv
  %0 = linalg.generic #unary ins(%a : !sv) outs(%e : !sv) {
  ^bb0(%x: f32, %z: f32):
    %n = arith.negf %x : f32
    linalg.yield %n : f32
  } -> !sv
  %1 = sparse_tensor.convert %0 : !sv to tensor<4xf64, #SV>
  return %1 : tensor<4xf64, #SV>
}

// CHECK-LABEL: @cast_learns_a_size
// CHECK-NEXT: sparse_tensor.convert %arg0 : tensor<?xf32> to tensor<?xf32, #sparse
// CHECK-NEXT: tensor.cast
func.func @cast_learns_a_size(%a: tensor<?xf32>) -> !sv {
  %0 = tensor.cast %a : tensor<?xf32> to !sv
  return %0 : !sv
}

// CHECK-LABEL: @empty_learns_a_size
// CHECK-NEXT: tensor.empty() : tensor<4xf32, #sparse
// CHECK-NEXT: return
func.func @empty_learns_a_size(%n: index) -> !sv {
  %0 = tensor.empty(%n) : tensor<?xf32, #SV>
  %1 = tensor.cast %0 : tensor<?xf32, #SV> to !sv
  return %1 : !sv
}
