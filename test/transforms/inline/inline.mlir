// RUN: sparse-opt %s --inline | FileCheck %s

// CHECK-NOT: @double
func.func private @double(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}

// CHECK-LABEL: func.func @quadruple
// CHECK-NEXT: %0 = arith.addi %arg0, %arg0
// CHECK-NEXT: %1 = arith.addi %0, %0
func.func @quadruple(%x: i32) -> i32 {
  %0 = call @double(%x) : (i32) -> i32
  %1 = call @double(%0) : (i32) -> i32
  return %1 : i32
}

// CHECK-LABEL: func.func @result_is_folded
// CHECK-NEXT: %c12_i32 = arith.constant 12
// CHECK-NEXT: %0 = call @quadruple(%c12_i32) {no_inline}
func.func @result_is_folded() -> i32 {
  %three = arith.constant 3 : i32
  %0 = call @quadruple(%three) : (i32) -> i32
  %1 = call @quadruple(%0) {no_inline} : (i32) -> i32
  return %1 : i32
}

// CHECK-LABEL: func.func private @ping
// CHECK-NEXT: call @pong
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}

func.func private @log(i32)
func.func private @log_if(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^yes, ^no
^yes:
  call @log(%x) : (i32) -> ()
  return %x : i32
^no:
  %zero = arith.constant 0 : i32
  return %zero : i32
}

// The body of a loop has room for one block only.
// CHECK-LABEL: func.func @several_blocks
// CHECK:      cf.cond_br %arg0, ^bb1, ^bb2(%c0_i32 : i32)
// CHECK:      call @log(%arg1)
// CHECK:      ^bb2(%[[RESULT:.*]]: i32):
// CHECK-NEXT: scf.for
// CHECK-NEXT:   func.call @log_if(%arg0, %[[RESULT]])
func.func @several_blocks(%c: i1, %x: i32, %lo: index, %hi: index) {
  %0 = call @log_if(%c, %x) : (i1, i32) -> i32
  scf.for %i = %lo to %hi step %lo {
    %1 = func.call @log_if(%c, %0) : (i1, i32) -> i32
  }
  return
}
