// RUN: sparse-opt %s --sparse-hold-elements --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @new_result
// CHECK:         %[[LAST:.*]]:2 = scf.for {{.*}} iter_args(%[[HELD:.*]] = %{{.*}}, %[[AT:.*]] = %c-1)
// CHECK-NOT:       scf.for
// CHECK:           memref.store %[[HELD]], %alloc[%[[AT]]]
// CHECK:         memref.store %[[LAST]]#0, %alloc[%[[LAST]]#1]
func.func @new_result(%rows: memref<8xi1>, %a: memref<8xf64>, %flag: i1, %start: memref<2xf64>) -> memref<2xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %hi = arith.select %flag, %c8, %c0 : index
  %y = memref.alloc() : memref<2xf64>
  memref.copy %start, %y : memref<2xf64> to memref<2xf64>
  scf.for %p = %c0 to %hi step %c1 {
    %0 = memref.load %rows[%p] : memref<8xi1>
    %i = arith.index_castui %0 : i1 to index
    %old = memref.load %y[%i] : memref<2xf64>
    %end = arith.addi %p, %c1 : index
    %new = scf.for %q = %p to %end step %c1 iter_args(%s = %old) -> f64 {
      %1 = memref.load %a[%q] : memref<8xf64>
      %2 = arith.addf %s, %1 : f64
      scf.yield %2 : f64
    } {"Emitted from" = "linalg.generic"}
    memref.store %new, %y[%i] : memref<2xf64>
  } {"Emitted from" = "linalg.generic"}
  return %y : memref<2xf64>
}

// The result may overlap the values, so only the inner loop goes.
// CHECK-LABEL: func.func @argument
// CHECK-NOT:     iter_args
// CHECK:         memref.store
func.func @argument(%rows: memref<8xi1>, %a: memref<8xf64>, %flag: i1, %y: memref<2xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %hi = arith.select %flag, %c8, %c0 : index
  scf.for %p = %c0 to %hi step %c1 {
    %0 = memref.load %rows[%p] : memref<8xi1>
    %i = arith.index_castui %0 : i1 to index
    %old = memref.load %y[%i] : memref<2xf64>
    %end = arith.addi %p, %c1 : index
    %new = scf.for %q = %p to %end step %c1 iter_args(%s = %old) -> f64 {
      %1 = memref.load %a[%q] : memref<8xf64>
      %2 = arith.addf %s, %1 : f64
      scf.yield %2 : f64
    } {"Emitted from" = "linalg.generic"}
    memref.store %new, %y[%i] : memref<2xf64>
  } {"Emitted from" = "linalg.generic"}
  return
}
