// RUN: sparse-opt %s --cse | FileCheck %s

// CHECK-LABEL: func.func @operand_order
// CHECK-NEXT: %0 = arith.addi %arg0, %arg1
// CHECK-NEXT: %1 = arith.subi %arg0, %arg1
// CHECK-NEXT: %2 = arith.subi %arg1, %arg0
// CHECK-NEXT: return %0, %0, %1, %2
func.func @operand_order(%a: i32, %b: i32) -> (i32, i32, i32, i32) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.addi %b, %a : i32
  %2 = arith.subi %a, %b : i32
  %3 = arith.subi %b, %a : i32
  %unused = arith.muli %a, %b : i32
  return %0, %1, %2, %3 : i32, i32, i32, i32
}

// CHECK-LABEL: func.func @reads_merge_up_to_a_write
// CHECK-NEXT: %0 = affine.load
// CHECK:      %1 = affine.load
// CHECK-NEXT: return %0, %0, %1
func.func @reads_merge_up_to_a_write(%m: memref<f32>, %x: f32, %c: i1) -> (f32, f32, f32) {
  %0 = affine.load %m[] : memref<f32>
  %1 = affine.load %m[] : memref<f32>
  scf.if %c {
    affine.store %x, %m[] : memref<f32>
  }
  %2 = affine.load %m[] : memref<f32>
  return %0, %1, %2 : f32, f32, f32
}

// CHECK-LABEL: func.func @equal_regions
// CHECK-NEXT: %0 = scf.if
// CHECK:      %1 = scf.if
// CHECK-NEXT:   arith.subi %arg2, %arg1
// CHECK:      return %0, %1, %0
func.func @equal_regions(%c: i1, %a: i32, %b: i32) -> (i32, i32, i32) {
  %0 = scf.if %c -> i32 { %d = arith.subi %a, %b : i32  scf.yield %d : i32 } else { scf.yield %a : i32 }
  %1 = scf.if %c -> i32 { %d = arith.subi %b, %a : i32  scf.yield %d : i32 } else { scf.yield %a : i32 }
  %2 = scf.if %c -> i32 { %d = arith.subi %a, %b : i32  scf.yield %d : i32 } else { scf.yield %a : i32 }
  return %0, %1, %2 : i32, i32, i32
}

// CHECK-LABEL: func.func @only_dominators_count
// CHECK-NEXT: %0 = arith.muli
// CHECK:      ^bb1:
// CHECK-NEXT:   %1 = arith.subi %0, %arg1
// CHECK:      ^bb2:
// CHECK-NEXT:   %2 = arith.subi %0, %arg1
func.func @only_dominators_count(%c: i1, %a: i32) -> i32 {
  %square = arith.muli %a, %a : i32
  cf.cond_br %c, ^left, ^right
^left:
  %again = arith.muli %a, %a : i32
  %0 = arith.subi %again, %a : i32
  return %0 : i32
^right:
  %1 = arith.subi %square, %a : i32
  return %1 : i32
}
