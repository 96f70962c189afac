// RUN: sparse-opt %s --sparse-unroll-loops="ways=2" --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @sum_and_maximum
// CHECK:         %[[PARTS:.*]]:3 = scf.for %{{.*}} = %c0 to %[[WHOLE:.*]] step %c2
// CHECK-COUNT-2:   arith.maximumf
// CHECK:         %[[SUM:.*]] = arith.addf %[[PARTS]]#0, %[[PARTS]]#2
// CHECK:         scf.for %{{.*}} = %[[WHOLE]] to {{.*}} iter_args(%{{.*}} = %[[SUM]], %{{.*}} = %[[PARTS]]#1)
func.func @sum_and_maximum(%a: memref<11xf64>, %x: f64) -> (f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 11 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x, %m = %x) -> (f64, f64) {
    %0 = memref.load %a[%i] : memref<11xf64>
    %1 = arith.subf %s, %0 : f64
    %2 = arith.maximumf %m, %0 : f64
    scf.yield %1, %2 : f64, f64
  } {"Emitted from" = "linalg.generic"}
  return %r#0, %r#1 : f64, f64
}

// CHECK-LABEL: func.func @scatter
// CHECK:         step %c2
// CHECK-COUNT-3:   memref.store
func.func @scatter(%places: memref<11xi8>, %out: memref<256xf64>, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 11 : index
  scf.for %i = %c0 to %n step %c1 {
    %0 = memref.load %places[%i] : memref<11xi8>
    %1 = arith.index_castui %0 : i8 to index
    memref.store %x, %out[%1] : memref<256xf64>
  } {"Emitted from" = "linalg.generic"}
  return
}

// CHECK-LABEL: func.func @left_alone
// CHECK-NOT:     step %c2
// CHECK:         return
func.func @left_alone(%a: memref<11xf64>, %x: f64) -> (f64, f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 11 : index
  %alternating = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %0 = memref.load %a[%i] : memref<11xf64>
    %1 = arith.subf %0, %s : f64
    scf.yield %1 : f64
  } {"Emitted from" = "linalg.generic"}
  %prefixes = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %0 = arith.addf %s, %x : f64
    memref.store %0, %a[%i] : memref<11xf64>
    scf.yield %0 : f64
  } {"Emitted from" = "linalg.generic"}
  %no_kernel = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %0 = arith.addf %s, %x : f64
    scf.yield %0 : f64
  }
  return %alternating, %prefixes, %no_kernel : f64, f64, f64
}
