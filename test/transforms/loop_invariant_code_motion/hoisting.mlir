// RUN: sparse-opt %s --loop-invariant-code-motion | FileCheck %s

// Each op leaves as many loops as it can. A load may see a store and a division may fault.
// CHECK-LABEL: func.func @nest
// CHECK-NEXT: %0 = arith.muli %arg0, %arg0
// CHECK-NEXT: scf.for %[[I:.*]] = %arg0
// CHECK-NEXT:   arith.addi %0, %[[I]]
// CHECK-NEXT:   scf.parallel
// CHECK-NEXT:     affine.load
// CHECK-NEXT:     arith.divui
// CHECK-NEXT:     memref.store
func.func @nest(%n: index, %d: index, %in: memref<index>, %out: memref<?x?xindex>) {
  scf.for %i = %n to %d step %n {
    scf.parallel (%j) = (%n) to (%d) step (%n) {
      %square = arith.muli %n, %n : index
      %row = arith.addi %square, %i : index
      %loaded = affine.load %in[] : memref<index>
      %ratio = arith.divui %n, %d : index
      memref.store %loaded, %out[%row, %ratio] : memref<?x?xindex>
    }
  }
  return
}

// CHECK-LABEL: func.func @both_regions_of_a_while
// CHECK-NEXT: arith.muli
// CHECK-NEXT: scf.if
// CHECK:      scf.while
// CHECK-NEXT:   arith.cmpi
// CHECK:      ^bb0
// CHECK-NEXT:   arith.addi
func.func @both_regions_of_a_while(%n: i32, %c: i1) -> i32 {
  %r = scf.while (%i = %n) : (i32) -> i32 {
    %limit = arith.muli %n, %n : i32
    %more = arith.cmpi slt, %i, %limit : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %step = scf.if %c -> i32 { %twice = arith.addi %n, %n : i32  scf.yield %twice : i32 } else { scf.yield %n : i32 }
    %next = arith.addi %i, %step : i32
    scf.yield %next : i32
  }
  return %r : i32
}
