// RUN: sparse-opt %s --sparse-check-arithmetic --verify-semantics | FileCheck %s

// CHECK-LABEL: func.func @signed
// CHECK:         cf.assert %{{.*}}, "'arith.divsi' faulted on an integer division by zero"
// CHECK:         cf.assert %{{.*}}, "'arith.divsi' faulted on an integer division that overflows
// CHECK-NEXT:    arith.divsi
func.func @signed(%a: i32, %b: i32) -> i32 {
  %r = arith.divsi %a, %b : i32
  return %r : i32
}

// CHECK-LABEL: func.func @lanes
// CHECK:         vector.reduction <and>
// CHECK-NEXT:    cf.assert
// CHECK-NEXT:    arith.remui
func.func @lanes(%a: vector<4xi32>, %b: vector<4xi32>) -> vector<4xi32> {
  %r = arith.remui %a, %b : vector<4xi32>
  return %r : vector<4xi32>
}

// CHECK-LABEL: func.func @guard
// CHECK-NEXT:    cf.assert %arg1, "too far"
// CHECK-NEXT:    return %arg0
func.func @guard(%i: index, %is_near: i1) -> index {
  %r = "cf.guard"(%i, %is_near) {msg = "too far"} : (index, i1) -> index
  return %r : index
}

// CHECK-LABEL: func.func @by_a_constant
// CHECK-NOT:     cf.assert
func.func @by_a_constant(%a: i32) -> i32 {
  %c3 = arith.constant 3 : i32
  %r = arith.divsi %a, %c3 : i32
  return %r : i32
}
