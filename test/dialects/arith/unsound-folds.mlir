// What mlir-opt folds or hoists here changes the program's meaning.
// RUN: sparse-opt %s --canonicalize --loop-invariant-code-motion | FileCheck %s

// CHECK-LABEL: func.func @index_through_narrow_type
// CHECK-NEXT:    arith.index_cast %arg0 : index to i8
// CHECK-NEXT:    arith.index_cast %0 : i8 to index
func.func @index_through_narrow_type(%i: index) -> index {
  %0 = arith.index_cast %i : index to i8
  %1 = arith.index_cast %0 : i8 to index
  return %1 : index
}

// CHECK-LABEL: func.func @combined_constant_wraps
// CHECK:         arith.addi %arg0, %c-56_i8 : i8
func.func @combined_constant_wraps(%x: i8) -> i8 {
  %c = arith.constant 100 : i8
  %0 = arith.addi %x, %c overflow<nsw> : i8
  %1 = arith.addi %0, %c overflow<nsw> : i8
  return %1 : i8
}

// CHECK-LABEL: func.func @promise_about_skipped_value
// CHECK-NEXT:    arith.trunci %arg0 : i64 to i8
func.func @promise_about_skipped_value(%x: i64) -> i8 {
  %0 = arith.trunci %x : i64 to i32
  %1 = arith.trunci %0 overflow<nuw> : i32 to i8
  return %1 : i8
}

// CHECK-LABEL: func.func @angle_of_origin
// CHECK-NEXT:    arith.constant 0.000000e+00 : f32
// CHECK-NEXT:    return
func.func @angle_of_origin() -> f32 {
  %zero = arith.constant 0.0 : f32
  %0 = math.atan2 %zero, %zero : f32
  return %0 : f32
}

// CHECK-LABEL: func.func @log_of_exp
// CHECK-NEXT:    complex.exp
// CHECK-NEXT:    complex.log
func.func @log_of_exp(%z: complex<f32>) -> complex<f32> {
  %0 = complex.exp %z : complex<f32>
  %1 = complex.log %0 : complex<f32>
  return %1 : complex<f32>
}

// CHECK-LABEL: func.func @there_and_back
// CHECK:         %[[SUM:.*]] = complex.add
// CHECK:         %[[PRODUCT:.*]] = complex.mul
// CHECK-NEXT:    return %[[SUM]], %arg0, %[[PRODUCT]], %arg0
func.func @there_and_back(%z: complex<f32>, %w: complex<f32>)
    -> (complex<f32>, complex<f32>, complex<f32>, complex<f32>) {
  %one = complex.constant [1.0 : f32, 0.0 : f32] : complex<f32>
  %there = complex.sub %z, %w : complex<f32>
  %0 = complex.add %there, %w : complex<f32>
  %1 = complex.add %there, %w fastmath<reassoc> : complex<f32>
  %2 = complex.mul %z, %one : complex<f32>
  %3 = complex.mul %z, %one fastmath<nnan> : complex<f32>
  return %0, %1, %2, %3 : complex<f32>, complex<f32>, complex<f32>, complex<f32>
}

// CHECK-LABEL: func.func @exact_on_constants
// CHECK-NEXT:    %[[Z:.*]] = complex.constant [3.0
// CHECK-NEXT:    return %[[Z]]
func.func @exact_on_constants() -> complex<f64> {
  %z = complex.constant [3.0, 1.0] : complex<f64>
  %w = complex.constant [0.5, 4.0] : complex<f64>
  %there = complex.add %z, %w : complex<f64>
  %back = complex.sub %there, %w : complex<f64>
  return %back : complex<f64>
}

// CHECK-LABEL: func.func @divisor_may_be_zero
// CHECK:         arith.remui %arg0, %c3
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      arith.remui %arg0, %arg1
func.func @divisor_may_be_zero(%x: index, %n: index, %m: memref<?x?xindex>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %n step %c3 {
    %0 = arith.remui %x, %c3 : index
    %1 = arith.remui %x, %n : index
    memref.store %i, %m[%0, %1] : memref<?x?xindex>
  }
  return
}

// CHECK-LABEL: func.func @rounds_twice
// CHECK-NEXT:    arith.sitofp %arg0 : i64 to f64
// CHECK-NEXT:    arith.truncf
// CHECK-NEXT:    arith.sitofp %arg1 : i32 to f32
func.func @rounds_twice(%long: i64, %short: i32) -> (f32, f32) {
  %0 = arith.sitofp %long : i64 to f64
  %1 = arith.truncf %0 : f64 to f32
  %2 = arith.sitofp %short : i32 to f64
  %3 = arith.truncf %2 : f64 to f32
  return %1, %3 : f32, f32
}
