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

// The dense result has all entries, so the second kernel must not see the gaps of %a.
// CHECK-LABEL: @stored_entries
// CHECK: arith.negf
// CHECK: linalg.generic
// CHECK: sparse_tensor.unary
func.func @stored_entries(%a: !sv, %o: !v) -> !v {
  %0 = linalg.generic #unary ins(%a : !sv) outs(%o : !v) {
  ^bb0(%x: f32, %z: f32):
    %n = arith.negf %x : f32
    linalg.yield %n : f32
  } -> !v
  %1 = linalg.generic #unary ins(%0 : !v) outs(%o : !v) {
  ^bb0(%x: f32, %z: f32):
    %u = sparse_tensor.unary %x : f32 to f32
      present = {
      ^bb0(%p: f32):
        %e = math.exp %p : f32
        sparse_tensor.yield %e : f32
      }
      absent = {}
    linalg.yield %u : f32
  } -> !v
  return %1 : !v
}

// CHECK-LABEL: @diagonal_keeps_the_rest
// CHECK-NEXT: linalg.generic {{.*}} outs(%arg1 :
func.func @diagonal_keeps_the_rest(%a: !m, %o: !m) -> !m {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i, i)>],
                       iterator_types = ["parallel"]} ins(%a : !m) outs(%o : !m) {
  ^bb0(%x: f32, %z: f32):
    linalg.yield %x : f32
  } -> !m
  return %0 : !m
}

// CHECK-LABEL: @sparse_operand_stays_sparse
// CHECK: linalg.exp ins(%arg0 : tensor<4xf32, #sparse>)
func.func @sparse_operand_stays_sparse(%a: !sv, %o: !v) -> tensor<2x2xf32> {
  %0 = linalg.exp ins(%a : !sv) outs(%o : !v) -> !v
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [2, 2] : !v into tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}
