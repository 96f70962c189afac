// RUN: sparse-opt %s --sparse-sink-fills --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @elements
// CHECK:         memref.alloc
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      %[[SUM:.*]] = arith.addf %arg0, %arg0
// CHECK-NEXT:      memref.store %[[SUM]]
// CHECK-NEXT:    }
func.func @elements(%x: f64) -> memref<4xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %out = memref.alloc() : memref<4xf64>
  scf.for %i = %c0 to %c4 step %c1 {
    memref.store %x, %out[%i] : memref<4xf64>
  }
  scf.for %i = %c0 to %c4 step %c1 {
    %0 = memref.load %out[%i] : memref<4xf64>
    %1 = arith.addf %0, %x : f64
    memref.store %1, %out[%i] : memref<4xf64>
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<4xf64>
}

// The kernel has two bands of two rows, so the fifth row is filled ahead of it.
// CHECK-LABEL: func.func @bands
// CHECK-NOT:     scf.parallel
// CHECK:         scf.for %{{.*}} to %c5
// CHECK:         scf.parallel
// CHECK:           arith.minsi
// CHECK:           memref.store %arg0
// CHECK:           memref.store %arg1
func.func @bands(%x: f64, %y: f64) -> memref<5x2xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %out = memref.alloc() : memref<5x2xf64>
  scf.parallel (%i, %j) = (%c0, %c0) to (%c5, %c2) step (%c1, %c1) {
    memref.store %x, %out[%i, %j] : memref<5x2xf64>
  }
  scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
    %first = arith.muli %i, %c2 : index
    scf.for %r = %c0 to %c2 step %c1 {
      %row = arith.addi %first, %r : index
      memref.store %y, %out[%row, %c1] : memref<5x2xf64>
    }
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<5x2xf64>
}

// CHECK-LABEL: func.func @reads_another_row
// CHECK:         memref.store %arg0
// CHECK-NEXT:    }
func.func @reads_another_row(%x: f64) -> memref<2xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %out = memref.alloc() : memref<2xf64>
  scf.for %i = %c0 to %c2 step %c1 {
    memref.store %x, %out[%i] : memref<2xf64>
  }
  scf.for %i = %c0 to %c2 step %c1 {
    %0 = memref.load %out[%c1] : memref<2xf64>
    memref.store %0, %out[%i] : memref<2xf64>
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<2xf64>
}

// CHECK-LABEL: func.func @seen_through_a_view
// CHECK:         memref.store %arg0
// CHECK-NEXT:    }
func.func @seen_through_a_view(%x: f64) -> memref<2xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %out = memref.alloc() : memref<2xf64>
  %view = memref.cast %out : memref<2xf64> to memref<?xf64>
  scf.for %i = %c0 to %c2 step %c1 {
    memref.store %x, %out[%i] : memref<2xf64>
  }
  scf.for %i = %c0 to %c2 step %c1 {
    %0 = memref.load %view[%c1] : memref<?xf64>
    memref.store %0, %out[%i] : memref<2xf64>
  } {"Emitted from" = "linalg.generic"}
  return %out : memref<2xf64>
}
