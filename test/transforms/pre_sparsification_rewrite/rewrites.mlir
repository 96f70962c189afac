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

// CHECK-LABEL: @sampled_product
// CHECK: linalg.generic {{.*}} ins(%arg1, %arg1, %arg0 :
// CHECK-COUNT-2: arith.mulf
// CHECK-NEXT: arith.addf
// CHECK-NOT: linalg.generic
func.func @sampled_product(%s: !sm, %a: !m) -> !sm {
  %zeros = arith.constant dense<0.0> : !m
  %0 = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
      affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]}
      ins(%a, %a : !m, !m) outs(%zeros : !m) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %p = arith.mulf %x, %y : f32
    %t = arith.addf %z, %p : f32
    linalg.yield %t : f32
  } -> !m
  %e = tensor.empty() : !sm
  %1 = linalg.generic {indexing_maps = [#ij, #ij, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%0, %s : !m, !sm) outs(%e : !sm) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %p = arith.mulf %x, %y : f32
    linalg.yield %p : f32
  } -> !sm
  return %1 : !sm
}

// CHECK-LABEL: @zeros
// CHECK-NEXT: arith.constant dense<0.000000e+00>
// CHECK-NEXT: tensor.empty
// CHECK-NEXT: return
func.func @zeros() -> (!v, !sv) {
  %zero = arith.constant 0.0 : f32
  %d = tensor.empty() : !v
  %0 = linalg.generic {indexing_maps = [#i], iterator_types = ["parallel"]} outs(%d : !v) {
  ^bb0(%z: f32):
    linalg.yield %zero : f32
  } -> !v
  %s = tensor.empty() : !sv
  %1 = linalg.generic {indexing_maps = [#i], iterator_types = ["parallel"]} outs(%s : !sv) {
  ^bb0(%z: f32):
    linalg.yield %zero : f32
  } -> !sv
  return %0, %1 : !v, !sv
}

// CHECK-LABEL: @cast_of_result
// CHECK-NEXT: tensor.empty() : tensor<4xf32, #sparse
// CHECK-NOT: {{cast|convert}}
func.func @cast_of_result(%a: !v) -> !sv {
  %d = tensor.empty() : !v
  %0 = linalg.generic #unary ins(%a : !v) outs(%d : !v) {
  ^bb0(%x: f32, %z: f32):
    %n = arith.negf %x : f32
    linalg.yield %n : f32
  } -> !v
  %1 = tensor.cast %0 : !v to !sv
  return %1 : !sv
}

// CHECK-LABEL: @part_of_concat
// CHECK-NEXT: return %arg1
func.func @part_of_concat(%a: !sv, %b: !sv) -> !sv {
  %0 = tensor.concat dim(0) %a, %b : (!sv, !sv) -> tensor<8xf32, #SV>
  %1 = tensor.extract_slice %0[4] [4] [1] : tensor<8xf32, #SV> to !sv
  return %1 : !sv
}

// CHECK-LABEL: @product
// CHECK: %[[START:.*]] = tensor.extract %arg1[]
// CHECK: %[[U:.*]] = sparse_tensor.unary %in
// CHECK: sparse_tensor.reduce %[[U]], %out, %[[START]]
func.func @product(%a: !sv, %o: tensor<f32>) -> tensor<f32> {
  %0 = linalg.generic {indexing_maps = [#i, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%a : !sv) outs(%o : tensor<f32>) {
  ^bb0(%x: f32, %z: f32):
    %p = arith.mulf %z, %x : f32
    linalg.yield %p : f32
  } -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @select
// CHECK: sparse_tensor.binary %in_0, %in_1
// CHECK: left = {
// CHECK: arith.select %{{.*}}, %arg{{.}}, %cst
func.func @select(%c: !v, %a: !sv, %b: !sv, %o: !sv) -> !sv {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.generic {indexing_maps = [#i, #i, #i, #i], iterator_types = ["parallel"]}
      ins(%c, %a, %b : !v, !sv, !sv) outs(%o : !sv) {
  ^bb0(%t: f32, %x: f32, %y: f32, %z: f32):
    %test = arith.cmpf ogt, %t, %zero : f32
    %s = arith.select %test, %x, %y : f32
    linalg.yield %s : f32
  } -> !sv
  return %0 : !sv
}

// CHECK-LABEL: @print
// CHECK: sparse_tensor.number_of_entries
// CHECK: sparse_tensor.positions
// CHECK: sparse_tensor.coordinates
// CHECK: sparse_tensor.values
// CHECK: complex.im
func.func @print(%a: tensor<?x4xcomplex<f32>, #CSR>) {
  vector.print str "a"
  sparse_tensor.print %a : tensor<?x4xcomplex<f32>, #CSR>
  return
}
