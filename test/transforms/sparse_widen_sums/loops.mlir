// RUN: sparse-opt %s --sparse-widen-sums --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @sum_and_product
// CHECK:         %[[START:.*]] = arith.extf %arg1 {{.*}}: f32 to f64
// CHECK:         %[[LOOP:.*]]:2 = scf.for {{.*}} = %[[START]], {{.*}} -> (f64, f32)
// CHECK:           arith.addf {{.*}} : f64
// CHECK:           arith.mulf {{.*}} : f32
// CHECK:         arith.truncf %[[LOOP]]#0 : f64 to f32
func.func @sum_and_product(%a: memref<8xf32>, %start: f32) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r:2 = scf.for %i = %c0 to %c8 step %c1 iter_args(%s = %start, %p = %start) -> (f32, f32) {
    %x = memref.load %a[%i] : memref<8xf32>
    %sum = arith.addf %s, %x : f32
    %product = arith.mulf %p, %x : f32
    scf.yield %sum, %product : f32, f32
  } {"Emitted from" = "linalg.generic"}
  return %r#0, %r#1 : f32, f32
}

// The first loop shows its partial sums, and the second is no kernel's.
// CHECK-LABEL: func.func @left_alone
// CHECK-NOT:     f64
// CHECK:         return
func.func @left_alone(%a: memref<8xf32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %0 = scf.for %i = %c0 to %c8 step %c1 iter_args(%s = %x) -> f32 {
    memref.store %s, %a[%i] : memref<8xf32>
    %sum = arith.addf %s, %x : f32
    scf.yield %sum : f32
  } {"Emitted from" = "linalg.generic"}
  %1 = scf.for %i = %c0 to %c8 step %c1 iter_args(%s = %0) -> f32 {
    %sum = arith.addf %s, %x : f32
    scf.yield %sum : f32
  }
  return %1 : f32
}
