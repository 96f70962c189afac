// RUN: sparse-opt %s --sparse-fuse-multiply-add --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @products
// CHECK:         arith.mulf {{.*}} fastmath<nnan,contract> : f64
// CHECK-NEXT:    arith.addf {{.*}} fastmath<contract> : f64
// CHECK-NOT:     contract
// CHECK:         return
func.func @products(%x: f64, %h: f16) -> (f64, f16, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %c1 step %c1 iter_args(%s = %x, %t = %h) -> (f64, f16) {
    %fused = arith.mulf %x, %x fastmath<nnan> : f64
    %0 = arith.addf %s, %fused : f64
    %used_twice = arith.mulf %0, %x : f64
    %1 = arith.addf %used_twice, %used_twice : f64
    %narrow = arith.mulf %h, %h : f16
    %2 = arith.addf %t, %narrow : f16
    scf.yield %1, %2 : f64, f16
  } {"Emitted from" = "linalg.generic"}
  %in_no_kernel = arith.mulf %x, %x : f64
  %3 = arith.addf %x, %in_no_kernel : f64
  return %r#0, %r#1, %3 : f64, f16, f64
}

// CHECK-LABEL: func.func @reduced
// CHECK:         arith.mulf {{.*}} fastmath<contract> : f64
// CHECK:         arith.addf {{.*}} fastmath<contract> : f64
func.func @reduced(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.parallel (%i) = (%c0) to (%c1) step (%c1) init (%x) -> f64 {
    %term = arith.mulf %x, %x : f64
    scf.reduce(%term : f64) {
    ^bb0(%a: f64, %b: f64):
      %sum = arith.addf %a, %b : f64
      scf.reduce.return %sum : f64
    }
  } {"Emitted from" = "linalg.generic"}
  return %r : f64
}
