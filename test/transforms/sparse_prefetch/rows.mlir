// RUN: sparse-opt %s --sparse-prefetch="cache-bytes=0" --canonicalize --verify-semantics 2>&1 | FileCheck %s

// CHECK-LABEL: func.func @stream
// CHECK:         %[[AHEAD:.*]] = arith.addi %{{.*}}, %c512
// CHECK-NEXT:    memref.prefetch %arg0[%[[AHEAD]]], read, locality<3>, data : memref<8xf64>
func.func @stream(%a: memref<8xf64>, %flag: i1, %x: f64) -> f64 {
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %lo = arith.index_castui %flag : i1 to index
  %r = scf.for %p = %lo to %c8 step %c2 iter_args(%s = %x) -> f64 {
    %0 = memref.load %a[%p] : memref<8xf64>
    %1 = arith.addf %s, %0 : f64
    scf.yield %1 : f64
  } {"Emitted from" = "linalg.generic"}
  return %r : f64
}

// The coordinate is loaded from within its array.
// CHECK-LABEL: func.func @row
// CHECK:         %[[LATER:.*]] = arith.minui %{{.*}}, %c7
// CHECK-NEXT:    %[[COORDINATE:.*]] = memref.load %arg0[%[[LATER]]]
// CHECK-NEXT:    %[[ROW:.*]] = arith.index_castui %[[COORDINATE]]
// CHECK-NEXT:    memref.prefetch %arg1[%[[ROW]], %c0]
// CHECK-NEXT:    memref.prefetch %arg1[%[[ROW]], %c8]
// CHECK-NEXT:    memref.prefetch %arg1[%[[ROW]], %c11]
// CHECK-NOT:     memref.prefetch
func.func @row(%rows: memref<8xi1>, %a: memref<2x12xf64>, %flag: i1, %x: vector<12xf64>) -> vector<12xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %lo = arith.index_castui %flag : i1 to index
  %r = scf.for %p = %lo to %c8 step %c1 iter_args(%s = %x) -> vector<12xf64> {
    %0 = memref.load %rows[%p] : memref<8xi1>
    %1 = arith.index_castui %0 : i1 to index
    %2 = vector.load %a[%1, %c0] : memref<2x12xf64>, vector<12xf64>
    %3 = arith.addf %s, %2 : vector<12xf64>
    scf.yield %3 : vector<12xf64>
  } {"Emitted from" = "linalg.generic"}
  return %r : vector<12xf64>
}

// CHECK-LABEL: func.func @held
// CHECK:         scf.for %[[I:.*]] = %c0 to
// CHECK-NEXT:      %[[NEXT:.*]] = arith.addi %[[I]], %c4
// CHECK-NEXT:      memref.prefetch %arg0[%[[NEXT]], %c0]
// CHECK-NEXT:      memref.prefetch %arg0[%[[NEXT]], %c8]
// CHECK-NEXT:      vector.load %arg0[%[[I]], %c0]
func.func @held(%u: memref<3x16xf64>, %x: vector<16xf64>) -> vector<16xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %x) -> vector<16xf64> {
    %row = vector.load %u[%i, %c0] : memref<3x16xf64>, vector<16xf64>
    %t = scf.for %j = %c0 to %i step %c1 iter_args(%u0 = %s) -> vector<16xf64> {
      %0 = arith.addf %u0, %row : vector<16xf64>
      scf.yield %0 : vector<16xf64>
    } {"Emitted from" = "linalg.generic"}
    scf.yield %t : vector<16xf64>
  } {"Emitted from" = "linalg.generic"}
  return %r : vector<16xf64>
}

// CHECK-LABEL: func.func @blocks
// CHECK:         %[[FIRST:.*]] = arith.muli %{{.*}}, %c4
// CHECK-NEXT:    %[[AHEAD:.*]] = arith.addi %[[FIRST]], %c512
// CHECK-NEXT:    memref.prefetch %arg0[%[[AHEAD]]]
// CHECK-NOT:     memref.prefetch
func.func @blocks(%a: memref<16xf64>, %flag: i1, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %lo = arith.index_castui %flag : i1 to index
  %r = scf.for %p = %lo to %c4 step %c1 iter_args(%s = %x) -> f64 {
    %first = arith.muli %p, %c4 : index
    %t = scf.for %k = %c0 to %c4 step %c1 iter_args(%u = %s) -> f64 {
      %0 = arith.addi %k, %first : index
      %1 = memref.load %a[%0] : memref<16xf64>
      %2 = arith.addf %u, %1 : f64
      scf.yield %2 : f64
    } {"Emitted from" = "linalg.generic"}
    scf.yield %t : f64
  } {"Emitted from" = "linalg.generic"}
  return %r : f64
}
