// RUN: sparse-opt %s --sparse-vectorization=vl=4 | FileCheck %s

// Lanes past the end must not divide by zero.
// CHECK-LABEL: @division
// CHECK: %[[MASK:.*]] = vector.create_mask
// CHECK: %[[SAFE:.*]] = arith.select %[[MASK]]
// CHECK: arith.divsi %{{.*}}, %[[SAFE]]
func.func @division(%x: memref<?xi32>, %y: memref<?xi32>, %lo: index, %hi: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %lo to %hi step %c1 {
    %a = memref.load %x[%i] : memref<?xi32>
    %b = memref.load %y[%i] : memref<?xi32>
    %q = arith.divsi %a, %b : i32
    memref.store %q, %x[%i] : memref<?xi32>
  } {"Emitted from" = "linalg.generic"}
  return
}

// The lanes of a sum can neither seed a product nor stand for the sum in it.
// CHECK-LABEL: @sum_then_product
// CHECK: %[[SUM:.*]] = vector.reduction <add>
// CHECK: vector.insert %[[SUM]]
// CHECK: vector.broadcast %[[SUM]]
// CHECK: vector.reduction <mul>
func.func @sum_then_product(%x: memref<?xi32>, %start: i32, %lo: index, %hi: index) -> i32 {
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %lo to %hi step %c1 iter_args(%total = %start) -> i32 {
    %term = memref.load %x[%i] : memref<?xi32>
    %next = arith.addi %total, %term : i32
    scf.yield %next : i32
  } {"Emitted from" = "linalg.generic"}
  %power = scf.for %i = %lo to %hi step %c1 iter_args(%total = %sum) -> i32 {
    %next = arith.muli %total, %sum : i32
    scf.yield %next : i32
  } {"Emitted from" = "linalg.generic"}
  return %power : i32
}
