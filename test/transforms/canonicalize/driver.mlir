// RUN: sparse-opt %s --canonicalize=test-convergence | FileCheck %s --check-prefixes=CHECK,NORMAL
// RUN: sparse-opt %s --canonicalize="top-down=false region-simplify=aggressive" | FileCheck %s --check-prefixes=CHECK,MERGED

func.func private @use(index)
func.func private @coin() -> i1

// CHECK-LABEL: func.func @constants_gather_at_the_entry
// CHECK-NEXT: %c5 = arith.constant 5 : index
// CHECK-NEXT: scf.for
// CHECK-NEXT:   func.call @use(%c5)
// CHECK-NEXT: }
// CHECK-NEXT: return %c5
func.func @constants_gather_at_the_entry(%lo: index, %hi: index, %step: index) -> index {
  scf.for %i = %lo to %hi step %step {
    %two = arith.constant 2 : index
    %three = arith.constant 3 : index
    %sum = arith.addi %two, %three : index
    %unused = arith.muli %sum, %i : index
    func.call @use(%sum) : (index) -> ()
  }
  %five = arith.constant 5 : index
  return %five : index
}

// CHECK-LABEL: func.func @dead_cycle_and_unreachable_block
// CHECK-NOT: arith
// CHECK:     ^bb1:
// CHECK-NOT: arith
// CHECK-NOT: @use
func.func @dead_cycle_and_unreachable_block(%x: index) {
  cf.br ^loop(%x : index)
^loop(%count: index):
  %next = arith.muli %count, %x : index
  %again = call @coin() : () -> i1
  cf.cond_br %again, ^loop(%next : index), ^exit
^orphan:
  call @use(%x) : (index) -> ()
  cf.br ^exit
^exit:
  return
}

// CHECK-LABEL: func.func @twin_blocks
// NORMAL:      call @use(%arg1)
// NORMAL:      call @use(%arg2)
// MERGED-NEXT: %0 = arith.select %arg0, %arg1, %arg2
// MERGED-NEXT: call @use(%0)
// MERGED-NEXT: return
func.func @twin_blocks(%flag: i1, %x: index, %y: index) {
  cf.cond_br %flag, ^left, ^right
^left:
  call @use(%x) : (index) -> ()
  return
^right:
  call @use(%y) : (index) -> ()
  return
}
