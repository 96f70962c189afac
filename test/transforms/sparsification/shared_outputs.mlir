// DEFINE: %{loops} = sparse-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification
// RUN: %{loops} --cse --loop-invariant-code-motion --canonicalize --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!A = tensor<4x4xf64, #CSR>
!V = tensor<4xf64>

// CHECK-LABEL: func.func @not_read_again
// CHECK-NOT: alloc_tensor
func.func @not_read_again(%a: !A, %x: !V, %b: !V) -> !V {
  %y = linalg.matvec ins(%a, %x : !A, !V) outs(%b : !V) -> !V
  return %y : !V
}

// CHECK-LABEL: func.func @read_in_the_next_iteration
// CHECK:     scf.for
// CHECK-NEXT:  bufferization.alloc_tensor() copy(%arg2)
func.func @read_in_the_next_iteration(%a: !A, %start: !V, %b: !V) -> !V {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %start) -> !V {
    %y = linalg.matvec ins(%a, %x : !A, !V) outs(%b : !V) -> !V
    scf.yield %y : !V
  }
  return %last : !V
}

// CHECK-LABEL: func.func @equal_outputs_stay_two
// CHECK-COUNT-2: tensor.splat
func.func @equal_outputs_stay_two(%a: !A, %x: !V, %s: f64) -> (!V, !V) {
  %b = tensor.splat %s : !V
  %y = linalg.matvec ins(%a, %x : !A, !V) outs(%b : !V) -> !V
  %c = tensor.splat %s : !V
  %z = linalg.matvec ins(%a, %y : !A, !V) outs(%c : !V) -> !V
  return %y, %z : !V, !V
}

// CHECK-LABEL: func.func @folded_copy_comes_back
// CHECK-NOT: linalg
// CHECK:     bufferization.alloc_tensor() copy(%arg1)
func.func @folded_copy_comes_back(%a: !A, %x: !V) -> (!V, !V) {
  %e = tensor.empty() : !V
  %b = linalg.copy ins(%x : !V) outs(%e : !V) -> !V
  %y = linalg.matvec ins(%a, %x : !A, !V) outs(%b : !V) -> !V
  return %x, %y : !V, !V
}
