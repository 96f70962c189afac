// RUN: sparse-opt %s --outline-parallel-loops="grain=1 copies=3" --verify-semantics 2>&1 | FileCheck %s
// RUN: sparse-opt %s --outline-parallel-loops="grain=1" | FileCheck %s --check-prefix=SERIAL

// SERIAL-NOT: call

// CHECK-LABEL: func.func @histogram(
// CHECK:         %[[COUNT:.*]] = arith.minui %{{.*}}, %c3
// CHECK:         memref.extract_aligned_pointer_as_index %arg2
// CHECK:           %[[COPIES:.*]] = memref.alloc(%[[COUNT]], %{{.*}}) : memref<?x?xf64>
// CHECK:           call @histogram_fork1({{.*}}%[[COPIES]]
// CHECK:           memref.dealloc %[[COPIES]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.for
// CHECK-LABEL: func.func private @histogram_task1(
// CHECK:         memref.load %[[MINE:.*]][%arg0, %[[BIN:.*]]] : memref<?x?xf64>
// CHECK:         memref.store %{{.*}}, %[[MINE]][%arg0, %[[BIN]]]
func.func @histogram(%bins: memref<40xi8>, %weights: memref<40xf64>, %sums: memref<2xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  scf.for %p = %c0 to %c40 step %c1 {
    %0 = memref.load %bins[%p] : memref<40xi8>
    %1 = arith.index_castui %0 : i8 to index
    %bin = arith.andi %1, %c1 : index
    %old = memref.load %sums[%bin] : memref<2xf64>
    %weight = memref.load %weights[%p] : memref<40xf64>
    %new = arith.addf %old, %weight : f64
    memref.store %new, %sums[%bin] : memref<2xf64>
  } {"Emitted from" = "linalg.generic"}
  return
}

// CHECK-LABEL: func.func @left_alone(
// CHECK-NOT:     call
// CHECK:         return
func.func @left_alone(%a: memref<2xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  scf.for %p = %c0 to %c40 step %c1 {
    %old = memref.load %a[%c0] : memref<2xi32>
    %doubled = arith.addi %old, %old : i32
    memref.store %doubled, %a[%c0] : memref<2xi32>
  } {"Emitted from" = "linalg.generic"}
  scf.for %p = %c0 to %c40 step %c1 {
    %neighbour = memref.load %a[%c1] : memref<2xi32>
    %old = memref.load %a[%c0] : memref<2xi32>
    %new = arith.addi %old, %neighbour : i32
    memref.store %new, %a[%c0] : memref<2xi32>
  } {"Emitted from" = "linalg.generic"}
  scf.for %p = %c0 to %c40 step %c1 {
    %old = memref.load %a[%c0] : memref<2xi32>
    %product = arith.muli %old, %x : i32
    memref.store %product, %a[%c0] : memref<2xi32>
  } {"Emitted from" = "linalg.generic"}
  scf.for %p = %c0 to %c40 step %c1 {
    %old = memref.load %a[%c0] : memref<2xi32>
    %not_a_kernel = arith.addi %old, %x : i32
    memref.store %not_a_kernel, %a[%c0] : memref<2xi32>
  }
  return
}
