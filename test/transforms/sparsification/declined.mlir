// RUN: sparse-opt %s --sparsification --verify-diagnostics | FileCheck %s

#Vec = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
#id = affine_map<(i) -> (i)>
#unary = {indexing_maps = [#id, #id], iterator_types = ["parallel"]}

// CHECK-NOT: scf.
func.func @kernels(%a: tensor<8xf32, #Vec>, %x: tensor<8xf32>) -> tensor<8xf32> {
  // CHECK: linalg.abs
  // expected-warning @+1 {{it is not a linalg.generic; run --linalg-generalize-named-ops}}
  %0 = linalg.abs ins(%a : tensor<8xf32, #Vec>) outs(%x : tensor<8xf32>) -> tensor<8xf32>

  // CHECK: linalg.generic
  // expected-warning @+1 {{its loops are not scheduled yet; run --sparse-reinterpret-map first}}
  %1 = linalg.generic #unary ins(%a : tensor<8xf32, #Vec>) outs(%0 : tensor<8xf32>) {
  ^bb0(%p: f32, %old: f32):
    linalg.yield %p : f32
  } -> tensor<8xf32>

  // CHECK: linalg.generic
  // expected-warning @+1 {{may need the entries that are not stored (math.cos); run --sparse-legalize first}}
  %2 = linalg.generic #unary ins(%a : tensor<8xf32, #Vec>) outs(%1 : tensor<8xf32>) attrs = {sorted} {
  ^bb0(%p: f32, %old: f32):
    // expected-note @+1 {{'math.cos' is here}}
    %c = math.cos %p : f32
    linalg.yield %c : f32
  } -> tensor<8xf32>

  // CHECK: linalg.generic
  // expected-warning @+1 {{its body has side effects (vector.print)}}
  %3 = linalg.generic #unary ins(%a : tensor<8xf32, #Vec>) outs(%2 : tensor<8xf32>) attrs = {sorted} {
  ^bb0(%p: f32, %old: f32):
    // expected-note @+1 {{'vector.print' is here}}
    vector.print %p : f32
    linalg.yield %p : f32
  } -> tensor<8xf32>
  // CHECK-NOT: scf.
  return %3 : tensor<8xf32>
}
