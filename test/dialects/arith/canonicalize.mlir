// RUN: sparse-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @constants
// CHECK-DAG:     %[[WRAPPED:.*]] = arith.constant -56 : i8
// CHECK-DAG:     %[[ROUNDED:.*]] = arith.constant 0.333333343 : f32
// CHECK-DAG:     %[[DENSE:.*]] = arith.constant dense<[-3, 3]> : vector<2xi32>
// CHECK:         return %[[WRAPPED]], %[[ROUNDED]], %[[DENSE]]
func.func @constants() -> (i8, f32, vector<2xi32>) {
  %hundred = arith.constant 100 : i8
  %0 = arith.addi %hundred, %hundred : i8
  %one = arith.constant 1.0 : f32
  %three = arith.constant 3.0 : f32
  %1 = arith.divf %one, %three : f32
  %sevens = arith.constant dense<[-7, 7]> : vector<2xi32>
  %twos = arith.constant dense<2> : vector<2xi32>
  %2 = arith.divsi %sevens, %twos : vector<2xi32>
  return %0, %1, %2 : i8, f32, vector<2xi32>
}

// CHECK-LABEL: func.func @without_a_value
// CHECK:         %[[POISON:.*]] = ub.poison : i32
// CHECK:         %[[QUOTIENT:.*]] = arith.divui
// CHECK-NEXT:    return %[[QUOTIENT]], %[[POISON]], %arg0
func.func @without_a_value(%x: i32, %p: i1) -> (i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %poison = ub.poison : i32
  %0 = arith.divui %zero, %zero : i32
  %1 = arith.muli %x, %poison : i32
  %2 = arith.select %p, %poison, %x : i32
  return %0, %1, %2 : i32, i32, i32
}

// CHECK-LABEL: func.func @offsets
// CHECK-NEXT:    %[[C:.*]] = arith.constant 6 : index
// CHECK-NEXT:    %[[R:.*]] = arith.subi %[[C]], %arg0
// CHECK-NEXT:    return %[[R]]
func.func @offsets(%i: index) -> index {
  %c2 = arith.constant 2 : index
  %c10 = arith.constant 10 : index
  %0 = arith.addi %c2, %i : index
  %1 = arith.subi %c10, %0 : index
  %2 = arith.subi %1, %c2 : index
  return %2 : index
}

// CHECK-LABEL: func.func @conditions
// CHECK-NEXT:    %[[TEST:.*]] = arith.cmpi uge, %arg0, %arg1
// CHECK-NEXT:    %[[NUMBER:.*]] = arith.extui %[[TEST]] : i1 to i32
// CHECK-NEXT:    return %[[NUMBER]]
func.func @conditions(%i: index, %n: index) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %0 = arith.cmpi ult, %i, %n : index
  %1 = arith.select %0, %zero, %one : i32
  return %1 : i32
}

// CHECK-LABEL: func.func @converted_comparison
// CHECK:         arith.cmpi sle, %arg0, %c2_i8
func.func @converted_comparison(%x: i8) -> i1 {
  %bound = arith.constant 2.5 : f32
  %0 = arith.sitofp %x : i8 to f32
  %1 = arith.cmpf olt, %0, %bound : f32
  return %1 : i1
}

// CHECK-LABEL: func.func @casts
// CHECK-NEXT:    %[[INDEX:.*]] = arith.index_castui %arg0 : i8 to index
// CHECK-NEXT:    return %[[INDEX]], %arg0
func.func @casts(%x: i8) -> (index, i8) {
  %0 = arith.extui %x : i8 to i32
  %1 = arith.extsi %0 : i32 to i64
  %2 = arith.index_castui %1 : i64 to index
  %3 = arith.trunci %1 : i64 to i8
  return %2, %3 : index, i8
}

// CHECK-LABEL: func.func @shifted_out
// CHECK:         arith.shrui
func.func @shifted_out(%x: i32) -> i8 {
  %c24 = arith.constant 24 : i32
  %0 = arith.shrsi %x, %c24 exact : i32
  %1 = arith.trunci %0 : i32 to i8
  return %1 : i8
}

// CHECK-LABEL: func.func @dynamic_shape
// CHECK-NEXT:    arith.subi %arg0, %arg0
func.func @dynamic_shape(%t: tensor<?xi32>) -> tensor<?xi32> {
  %0 = arith.subi %t, %t : tensor<?xi32>
  return %0 : tensor<?xi32>
}

// CHECK-LABEL: func.func @complex_parts
// CHECK-NEXT:    %[[NEGATED:.*]] = arith.negf %arg1
// CHECK-NEXT:    %[[BITS:.*]] = arith.bitcast %arg2 : i64 to f64
// CHECK-NEXT:    return %[[NEGATED]], %[[BITS]]
func.func @complex_parts(%re: f32, %im: f32, %bits: i64) -> (f32, f64) {
  %0 = complex.create %re, %im : complex<f32>
  %1 = complex.neg %0 : complex<f32>
  %2 = complex.im %1 : complex<f32>
  %3 = complex.bitcast %bits : i64 to complex<f32>
  %4 = complex.bitcast %3 : complex<f32> to f64
  return %2, %4 : f32, f64
}
