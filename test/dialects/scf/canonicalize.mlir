// RUN: sparse-opt %s --canonicalize | FileCheck %s

func.func private @work(index) -> index

// CHECK-LABEL: @single_trip
// CHECK-NEXT: %c3 = arith.constant 3
// CHECK-NEXT: call @work(%c3)
// CHECK-NEXT: return
func.func @single_trip() {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c3 to %c4 step %c3 {
    func.call @work(%i) : (index) -> index
  }
  return
}

// CHECK-LABEL: @steady_and_unused_values
// CHECK-NEXT: %0 = scf.for {{.*}} iter_args(%[[X:.*]] = %arg0) -> (index)
// CHECK: return %0, %arg1
func.func @steady_and_unused_values(%n: index, %m: index) -> (index, index) {
  %r:3 = scf.for %i = %n to %m step %n iter_args(%x = %n, %same = %m, %dead = %n) -> (index, index, index) {
    %y = func.call @work(%x) : (index) -> index
    scf.yield %y, %same, %i : index, index, index
  }
  return %r#0, %r#1 : index, index
}

// CHECK-LABEL: @nested_branches
// CHECK-NEXT: %0 = arith.andi %arg0, %arg1
// CHECK-NEXT: scf.if %0 {
// CHECK-NOT: else
// CHECK: arith.select %arg0, %arg2, %arg3
func.func @nested_branches(%p: i1, %q: i1, %a: index, %b: index) -> index {
  scf.if %p {
    scf.if %q {
      func.call @work(%a) : (index) -> index
    } else {
    }
  }
  func.call @work(%b) : (index) -> index
  %r = scf.if %p -> index { scf.yield %a : index } else { scf.yield %b : index }
  return %r : index
}

// CHECK-LABEL: @guarded_work
// CHECK: scf.condition
// CHECK-NEXT: } do {
// CHECK-NEXT: ^bb0(%[[X:.*]]: index):
// CHECK-NEXT: func.call @work(%[[X]])
func.func @guarded_work(%n: index, %m: index) {
  scf.while (%x = %n) : (index) -> index {
    %go = arith.cmpi ult, %x, %m : index
    %y = scf.if %go -> index {
      %next = func.call @work(%x) : (index) -> index
      scf.yield %next : index
    } else {
      scf.yield %x : index
    }
    scf.condition(%go) %y : index
  } do {
  ^bb0(%y: index):
    scf.yield %y : index
  }
  return
}

// CHECK-LABEL: @parallel_dimensions
// CHECK: scf.parallel (%[[I:.*]], %[[K:.*]]) = (%c0, %c0) to (%arg0, %arg0)
// CHECK-NEXT: func.call @work(%c0)
func.func @parallel_dimensions(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %c1) step (%c1, %c1) {
    scf.parallel (%k) = (%c0) to (%n) step (%c1) {
      func.call @work(%j) : (index) -> index
    }
  }
  return
}

// CHECK-LABEL: @parallel_reduction_of_one
// CHECK-NEXT: %0 = arith.mulf %arg0, %arg1
// CHECK-NEXT: return %0
func.func @parallel_reduction_of_one(%start: f32, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.parallel (%i) = (%c0) to (%c1) step (%c1) init (%start) -> f32 {
    scf.reduce(%x : f32) {
    ^bb0(%a: f32, %b: f32):
      %p = arith.mulf %a, %b : f32
      scf.reduce.return %p : f32
    }
  }
  return %r : f32
}

// CHECK-LABEL: @blocks_that_only_forward
// CHECK-NEXT: %0 = arith.select %arg0, %arg1, %arg2
// CHECK-NEXT: return %0
func.func @blocks_that_only_forward(%p: i1, %a: index, %b: index) -> index {
  %c7 = arith.constant 7 : i32
  cf.switch %c7 : i32, [default: ^left, 7: ^choose]
^choose:
  cf.cond_br %p, ^left, ^right
^left:
  cf.br ^done(%a : index)
^right:
  cf.br ^done(%b : index)
^done(%r: index):
  return %r : index
}
