// RUN: sparse-opt %s --linalg-generalize-named-ops --linalg-fuse-elementwise-ops --canonicalize \
// RUN:   --pre-sparsification-rewrite --sparse-legalize --sparse-reinterpret-map --sparsification \
// RUN:   | FileCheck %s

!CSR = tensor<8x8xf64, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>>
#DCSR = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed, j : compressed)}>
!BSR = tensor<8x8xf64, #sparse_tensor.encoding<{map = (i, j) ->
  (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense)}>>
!Dense = tensor<8x8xf64>
!Vector = tensor<8xf64>
#id = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: func @transposed_input
// CHECK:       %[[COPY:.*]] = sparse_tensor.convert %arg0
// CHECK:       scf.for
// CHECK:         scf.parallel
// CHECK:       bufferization.dealloc_tensor %[[COPY]]
func.func @transposed_input(%a: !CSR, %x: !Vector, %y: !Vector) -> !Vector {
  %r = linalg.matvec {schedule = {order = [1, 0], parallel = [0]}}
         ins(%a, %x : !CSR, !Vector) outs(%y : !Vector) -> !Vector
  return %r : !Vector
}

// CHECK-LABEL: func @transposed_output
// CHECK:       sparse_tensor.convert %arg0
// CHECK:       sparse_tensor.load
// CHECK:       %[[RESULT:.*]] = sparse_tensor.convert
// CHECK:       return %[[RESULT]]
func.func @transposed_output(%a: !CSR) -> !CSR {
  %e = tensor.empty() : !CSR
  %r = linalg.copy {schedule = {order = [1, 0]}} ins(%a : !CSR) outs(%e : !CSR) -> !CSR
  return %r : !CSR
}

// CHECK-LABEL: func @given_copy
// CHECK:       sparse_tensor.convert %arg0
// CHECK:       sparse_tensor.coordinates %{{.*}} {level = 0 : index}
func.func @given_copy(%a: !CSR, %x: !Vector, %y: !Vector) -> !Vector {
  %r = linalg.matvec {schedule = {copies = [{operand = 0, encoding = #DCSR}]}}
         ins(%a, %x : !CSR, !Vector) outs(%y : !Vector) -> !Vector
  return %r : !Vector
}

// CHECK-LABEL: func @blocks
// CHECK-NOT:   sparse_tensor.convert
// CHECK:       scf.parallel
// CHECK-COUNT-3: scf.for
func.func @blocks(%a: !BSR, %x: !Vector, %y: !Vector) -> !Vector {
  %r = linalg.matvec {schedule = {order = [0, 1], parallel = [0]}}
         ins(%a, %x : !BSR, !Vector) outs(%y : !Vector) -> !Vector
  return %r : !Vector
}

// CHECK-LABEL: func @not_fused
// CHECK:       arith.negf
// CHECK:       scf.parallel
// CHECK:       math.absf
func.func @not_fused(%a: !CSR) -> !Dense {
  %e = tensor.empty() : !CSR
  %negated = linalg.negf ins(%a : !CSR) outs(%e : !CSR) -> !CSR
  %f = tensor.empty() : !Dense
  %r = linalg.abs {schedule = {parallel = [0]}} ins(%negated : !CSR) outs(%f : !Dense) -> !Dense
  return %r : !Dense
}

// CHECK-LABEL: func @rebuilt_body
// CHECK:       scf.for
// CHECK:         scf.parallel
// CHECK:           math.exp
func.func @rebuilt_body(%a: !CSR) -> !Dense {
  %e = tensor.empty() : !Dense
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%a : !CSR) outs(%e : !Dense) attrs = {schedule = {parallel = [1]}} {
  ^bb0(%x: f64, %o: f64):
    %one = arith.constant 1.0 : f64
    %power = math.exp %x : f64
    %less = arith.subf %power, %one : f64
    linalg.yield %less : f64
  } -> !Dense
  return %r : !Dense
}
