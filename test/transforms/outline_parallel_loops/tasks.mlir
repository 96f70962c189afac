// RUN: sparse-opt %s --outline-parallel-loops="tasks=4 grain=1000" | FileCheck %s

// The bounds of the tasks come from a bisection of the positions.
// CHECK-LABEL: func.func @rows(
// CHECK: %[[BOUNDS:.*]] = memref.alloca() : memref<5xindex>
// CHECK: scf.while
// CHECK: memref.load %arg0
// CHECK: call @rows_fork(%{{.*}}, %[[BOUNDS]],
// CHECK: func.func private @rows_task(
// CHECK-NOT: scf.parallel
// CHECK: memref.store
// CHECK: func.func private @rows_fork({{.*}} attributes {sparse_opt.task = @rows_task}
// CHECK: scf.for
// CHECK-NEXT: call @rows_task(
func.func @rows(%positions: memref<?xindex>, %values: memref<?xf64>, %n: index, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %next = arith.addi %i, %c1 : index
    %lo = memref.load %positions[%i] : memref<?xindex>
    %hi = memref.load %positions[%next] : memref<?xindex>
    scf.for %p = %lo to %hi step %c1 {
      memref.store %x, %values[%p] : memref<?xf64>
    }
  }
  return
}

// Partial results are combined after the call, and the inner loop stays in the task.
// CHECK-LABEL: func.func @nested(
// CHECK: %[[PARTIALS:.*]] = memref.alloca() : memref<4xindex>
// CHECK: call @nested_fork(
// CHECK: %[[TOTAL:.*]] = scf.for
// CHECK: memref.load %[[PARTIALS]]
// CHECK-NEXT: arith.maxui
// CHECK: return %[[TOTAL]]
// CHECK: func.func private @nested_task(
// CHECK: scf.for
// CHECK-NEXT: scf.parallel
func.func @nested(%cells: memref<?x?xindex>, %n: index, %least: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %most = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%least) -> index {
    scf.parallel (%j) = (%c0) to (%n) step (%c1) {
      memref.store %j, %cells[%i, %j] : memref<?x?xindex>
    }
    scf.reduce(%i : index) {
    ^bb0(%a: index, %b: index):
      %larger = arith.maxui %a, %b : index
      scf.reduce.return %larger : index
    }
  }
  return %most : index
}

// CHECK-LABEL: func.func @small_or_printing(
// CHECK-NOT: alloca
// CHECK: scf.parallel
// CHECK: scf.parallel
// CHECK-NOT: call
func.func @small_or_printing(%cells: memref<8xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    memref.store %i, %cells[%i] : memref<8xindex>
  }
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    vector.print %i : index
  }
  return
}
