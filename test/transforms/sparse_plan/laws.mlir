// RUN: sparse-opt %s --sparse-plan --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!S = tensor<?x?xf64, #CSR>
!M = tensor<?x?xf64>
!V = tensor<?xf64>
#two_hops = {
  indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (j, k)>,
                   affine_map<(i, j, k) -> (k)>, affine_map<(i, j, k) -> (i)>],
  iterator_types = ["parallel", "reduction", "reduction"]
}
#id = affine_map<(i, j) -> (i, j)>

// An empty row of B leaves a zero in the temporary, which an infinity in A would turn into NaN.
// CHECK-LABEL: func.func @absent_in_a_dense_temporary
// CHECK:         linalg.generic {{.*}} ins(%arg1, %arg2 : {{.*}} : tensor<?xf64>) {
// CHECK:         %[[NAN:.*]] = arith.cmpf uno
// CHECK:         scf.if %[[NAN]]
// CHECK:           linalg.generic {{.*}} ins(%arg1, %arg2 : {{.*}} : tensor<?xf64, #{{.*}}>) {
func.func @absent_in_a_dense_temporary(%A: !S, %B: !S, %x: !V, %y: !V) -> !V {
  %r = linalg.generic #two_hops ins(%A, %B, %x : !S, !S, !V) outs(%y : !V) {
  ^bb0(%a: f64, %b: f64, %c: f64, %out: f64):
    %p = arith.mulf %a, %b : f64
    %q = arith.mulf %p, %c : f64
    %s = arith.addf %out, %q : f64
    linalg.yield %s : f64
  } -> !V
  return %r : !V
}

// CHECK-LABEL: func.func @min_plus
// CHECK:         %[[T:.*]] = linalg.generic {{.*}} ins(%arg1, %arg2 : {{.*}} : tensor<?xf64, #{{.*}}>) {
// CHECK:           sparse_tensor.reduce
// CHECK:         linalg.generic {{.*}} ins(%arg0, %[[T]] :
func.func @min_plus(%A: !S, %B: !S, %x: !V, %y: !V) -> !V {
  %far = arith.constant 0x7FF0000000000000 : f64
  %r = linalg.generic #two_hops ins(%A, %B, %x : !S, !S, !V) outs(%y : !V) {
  ^bb0(%a: f64, %b: f64, %c: f64, %out: f64):
    %p = sparse_tensor.binary %a, %b : f64, f64 to f64 overlap = {
    ^bb0(%u: f64, %v: f64):
      %w = arith.addf %u, %v : f64
      sparse_tensor.yield %w : f64
    } left = {} right = {}
    %q = sparse_tensor.binary %p, %c : f64, f64 to f64 overlap = {
    ^bb0(%u: f64, %v: f64):
      %w = arith.addf %u, %v : f64
      sparse_tensor.yield %w : f64
    } left = {} right = {}
    %s = sparse_tensor.reduce %out, %q, %far : f64 {
    ^bb0(%u: f64, %v: f64):
      %w = arith.minimumf %u, %v : f64
      sparse_tensor.yield %w : f64
    }
    linalg.yield %s : f64
  } -> !V
  return %r : !V
}

// A negative factor turns a maximum into a minimum.
// CHECK-LABEL: func.func @max_times
// CHECK:         linalg.generic {{.*}} ins(%arg0, %arg1, %arg2 :
// CHECK-NOT:     linalg.generic
func.func @max_times(%A: !M, %B: !M, %x: !V, %y: !V) -> !V {
  %r = linalg.generic #two_hops ins(%A, %B, %x : !M, !M, !V) outs(%y : !V) {
  ^bb0(%a: f64, %b: f64, %c: f64, %out: f64):
    %p = arith.mulf %a, %b : f64
    %q = arith.mulf %p, %c : f64
    %s = arith.maximumf %out, %q : f64
    linalg.yield %s : f64
  } -> !V
  return %r : !V
}

// The sum of (A != 0) * (A - U V)^2. U V is computed where A has entries; the difference stays whole.
// CHECK-LABEL: func.func @masked_loss
// CHECK-NOT:     tensor.empty({{.*}}) : tensor<?x?xf64>
// CHECK:         %[[UV:.*]] = linalg.generic {{.*}} ins(%arg1, %arg2, %arg0 : {{.*}} outs({{.*}} : tensor<?x?xf64, #
// CHECK:         linalg.generic {{.*}} ins(%arg0, %[[UV]] :
// CHECK:           %[[D:.*]] = arith.subf
// CHECK:           arith.mulf %{{.*}}, %[[D]]
func.func @masked_loss(%A: !S, %U: !M, %V: !M, %total: tensor<f64>) -> tensor<f64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %m = tensor.dim %U, %c0 : !M
  %n = tensor.dim %V, %c1 : !M
  %empty = tensor.empty(%m, %n) : !M
  %zeros = linalg.fill ins(%zero : f64) outs(%empty : !M) -> !M
  %UV = linalg.matmul ins(%U, %V : !M, !M) outs(%zeros : !M) -> !M
  %r = linalg.generic {indexing_maps = [#id, #id, affine_map<(i, j) -> ()>],
                       iterator_types = ["reduction", "reduction"]}
      ins(%A, %UV : !S, !M) outs(%total : tensor<f64>) {
  ^bb0(%a: f64, %uv: f64, %out: f64):
    %is = arith.cmpf une, %a, %zero : f64
    %mask = arith.uitofp %is : i1 to f64
    %d = arith.subf %a, %uv : f64
    %square = arith.mulf %d, %d : f64
    %term = arith.mulf %mask, %square : f64
    %s = arith.addf %out, %term : f64
    linalg.yield %s : f64
  } -> tensor<f64>
  return %r : tensor<f64>
}
