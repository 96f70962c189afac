// RUN: sparse-opt %s --sparse-plan --verify-semantics | FileCheck %s
// RUN: sparse-opt %s --sparse-plan=memory=0 | FileCheck %s --check-prefix=TIGHT
// RUN: sparse-opt %s --pin-plan > %t
// RUN: sparse-opt %t --sparse-plan=memory=0 | diff %t -

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!S = tensor<?x?xi64, #CSR>
!M = tensor<?x?xi64>
!V = tensor<?xi64>
#ij = affine_map<(i, j, k) -> (i, j)>
#jk = affine_map<(i, j, k) -> (j, k)>
#ik = affine_map<(i, j, k) -> (i, k)>
#k = affine_map<(i, j, k) -> (k)>
#i = affine_map<(i, j, k) -> (i)>
#two_hops = {indexing_maps = [#ij, #jk, #k, #i], iterator_types = ["parallel", "reduction", "reduction"]}

// CHECK-LABEL: func.func @split
// CHECK:         %[[T:.*]] = linalg.generic {{.*}} ins(%arg1, %arg2 :
// CHECK:         linalg.generic {{.*}} ins(%arg0, %[[T]] : {{.*}} outs(%arg3 :
// CHECK:           arith.subi %out,
// CHECK-NOT:     linalg.generic
func.func @split(%A: !S, %B: !S, %x: !V, %y: !V) -> !V {
  %r = linalg.generic #two_hops ins(%A, %B, %x : !S, !S, !V) outs(%y : !V) {
  ^bb0(%a: i64, %b: i64, %c: i64, %out: i64):
    %p = arith.muli %a, %b : i64
    %q = arith.muli %p, %c : i64
    %s = arith.subi %out, %q : i64
    linalg.yield %s : i64
  } -> !V
  return %r : !V
}

// CHECK-LABEL: func.func @pinned
// CHECK:         linalg.generic {{.*}} ins(%arg0, %arg1, %arg2 : {{.*}} {schedule = {order = [0, 1, 2]}}
// CHECK-NOT:     linalg.generic
func.func @pinned(%A: !S, %B: !S, %x: !V, %y: !V) -> !V {
  %r = linalg.generic #two_hops ins(%A, %B, %x : !S, !S, !V) outs(%y : !V)
      attrs = {schedule = {order = [0, 1, 2]}} {
  ^bb0(%a: i64, %b: i64, %c: i64, %out: i64):
    %p = arith.muli %a, %b : i64
    %q = arith.muli %p, %c : i64
    %s = arith.addi %out, %q : i64
    linalg.yield %s : i64
  } -> !V
  return %r : !V
}

// The product of the matrices is never formed, though it stands outside the loop.
// CHECK-LABEL: func.func @in_a_loop
// CHECK-NOT:     tensor.empty
// CHECK:         scf.for {{.*}} iter_args(%[[X:.*]] = %arg2)
// CHECK:           %[[T:.*]] = linalg.generic {{.*}} ins(%arg1, %[[X]] :
// CHECK:           linalg.generic {{.*}} ins(%arg0, %[[T]] :
func.func @in_a_loop(%A: !S, %B: !S, %x: !V) -> !V {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %m = tensor.dim %A, %c0 : !S
  %n = tensor.dim %B, %c1 : !S
  %empty = tensor.empty(%m, %n) : !S
  %AB = linalg.matmul ins(%A, %B : !S, !S) outs(%empty : !S) -> !S
  %r = scf.for %step = %c0 to %c3 step %c1 iter_args(%v = %x) -> !V {
    %next = linalg.matvec ins(%AB, %v : !S, !V) outs(%x : !V) -> !V
    scf.yield %next : !V
  }
  return %r : !V
}

// B is gone by the time of the second product.
// CHECK-LABEL: func.func @freed_between
// CHECK:         linalg.matmul
// CHECK:         linalg.matvec
func.func @freed_between(%A: !S, %D: !M, %x: !V, %y: !V) -> !V {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %B = sparse_tensor.convert %D : !M to !S
  %m = tensor.dim %A, %c0 : !S
  %n = tensor.dim %B, %c1 : !S
  %empty = tensor.empty(%m, %n) : !S
  %AB = linalg.matmul ins(%A, %B : !S, !S) outs(%empty : !S) -> !S
  bufferization.dealloc_tensor %B : !S
  %r = linalg.matvec ins(%AB, %x : !S, !V) outs(%y : !V) -> !V
  return %r : !V
}

// The statistics say that W widens, so A goes first.
// CHECK-LABEL: func.func @by_statistics
// CHECK:         %[[T:.*]] = linalg.generic {{.*}} ins(%arg0, %arg1 :
// CHECK:         linalg.generic {{.*}} ins(%arg2, %[[T]] :
func.func @by_statistics(%A: !S {sparse_opt.stats = {sizes = array<i64: 9000, 9000>, entries = 900000}},
                         %X: !M, %W: !M {sparse_opt.stats = {sizes = array<i64: 4, 200>}}, %Y: !M) -> !M {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k, l) -> (i, j)>, affine_map<(i, j, k, l) -> (j, k)>,
                       affine_map<(i, j, k, l) -> (k, l)>, affine_map<(i, j, k, l) -> (i, l)>],
      iterator_types = ["parallel", "reduction", "reduction", "parallel"]}
      ins(%A, %X, %W : !S, !M, !M) outs(%Y : !M) {
  ^bb0(%a: i64, %b: i64, %c: i64, %out: i64):
    %p = arith.muli %a, %b : i64
    %q = arith.muli %p, %c : i64
    %s = arith.addi %out, %q : i64
    linalg.yield %s : i64
  } -> !M
  return %r : !M
}

// The trace of A^4 takes A^2 twice, and computes it once, if there is room.
// CHECK-LABEL: func.func @shared
// CHECK:         %[[SQUARE:.*]] = linalg.generic {{.*}} ins(%arg0, %arg0 :
// CHECK:         linalg.generic {{.*}} ins({{.*}}%[[SQUARE]]{{.*}}%[[SQUARE]] :
// TIGHT-LABEL: func.func @shared
// TIGHT:         linalg.generic {{.*}} ins(%arg0, %arg0, %arg0, %arg0 :
// TIGHT-NOT:     linalg.generic
// TIGHT:         return
func.func @shared(%A: !S {sparse_opt.stats = {sizes = array<i64: 1000, 1000>, entries = 100000}},
                  %total: tensor<i64>) -> tensor<i64> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k, l) -> (i, j)>, affine_map<(i, j, k, l) -> (j, k)>,
                       affine_map<(i, j, k, l) -> (k, l)>, affine_map<(i, j, k, l) -> (l, i)>,
                       affine_map<(i, j, k, l) -> ()>],
      iterator_types = ["reduction", "reduction", "reduction", "reduction"]}
      ins(%A, %A, %A, %A : !S, !S, !S, !S) outs(%total : tensor<i64>) {
  ^bb0(%a: i64, %b: i64, %c: i64, %d: i64, %out: i64):
    %p = arith.muli %a, %b : i64
    %q = arith.muli %c, %d : i64
    %t = arith.muli %p, %q : i64
    %s = arith.addi %out, %t : i64
    linalg.yield %s : i64
  } -> tensor<i64>
  return %r : tensor<i64>
}

// CHECK-LABEL: func.func @repeated
// CHECK:         %[[Y:.*]] = linalg.matvec
// CHECK-NEXT:    return %[[Y]], %[[Y]]
func.func @repeated(%A: tensor<4x4xi64, #CSR>, %x: tensor<4xi64>) -> (tensor<4xi64>, tensor<4xi64>) {
  %zeros = arith.constant dense<0> : tensor<4xi64>
  %0 = linalg.matvec ins(%A, %x : tensor<4x4xi64, #CSR>, tensor<4xi64>) outs(%zeros : tensor<4xi64>) -> tensor<4xi64>
  %1 = linalg.matvec ins(%A, %x : tensor<4x4xi64, #CSR>, tensor<4xi64>) outs(%zeros : tensor<4xi64>) -> tensor<4xi64>
  return %0, %1 : tensor<4xi64>, tensor<4xi64>
}
