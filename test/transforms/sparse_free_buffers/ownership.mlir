// RUN: sparse-opt %s --sparse-free-buffers | FileCheck %s

// CHECK-LABEL: func.func @in_the_iteration_that_made_it
// CHECK:      scf.for
// CHECK-NEXT:   %[[T:.*]] = memref.alloc
// CHECK-NEXT:   memref.copy
// CHECK-NEXT:   memref.copy
// CHECK-NEXT:   memref.dealloc %[[T]]
// CHECK-NEXT: }
func.func @in_the_iteration_that_made_it(%n: index, %m: memref<4xf32>) {
  scf.for %i = %n to %n step %n {
    %t = memref.alloc() : memref<4xf32>
    memref.copy %m, %t : memref<4xf32> to memref<4xf32>
    memref.copy %t, %m : memref<4xf32> to memref<4xf32>
  }
  return
}

// The first iteration gets the caller's buffer, and each later one that of the one before.
// CHECK-LABEL: func.func @carried
// CHECK:      scf.for {{.*}} iter_args(%[[OLD:.*]] = %arg1, %[[OWNED:.*]] = %false)
// CHECK:        memref.copy
// CHECK-NEXT:   scf.if %[[OWNED]]
// CHECK-NEXT:     memref.dealloc %[[OLD]]
// CHECK:        scf.yield %{{.*}}, %true
// CHECK-NOT:  memref.dealloc
// CHECK:      return
func.func @carried(%n: index, %m: memref<4xf32>) -> memref<4xf32> {
  %last = scf.for %i = %n to %n step %n iter_args(%old = %m) -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    memref.copy %old, %new : memref<4xf32> to memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  return %last : memref<4xf32>
}

// CHECK-LABEL: func.func @result_that_may_be_the_argument
// CHECK:      %[[R:.*]] = call @carried
// CHECK:      %[[NEW:.*]] = arith.cmpi ne
// CHECK-NEXT: scf.if %[[NEW]]
// CHECK-NEXT:   memref.dealloc %[[R]]
func.func @result_that_may_be_the_argument(%n: index, %m: memref<4xf32>) {
  %r = call @carried(%n, %m) : (index, memref<4xf32>) -> memref<4xf32>
  return
}

func.func private @unseen(memref<4xf32>)

// CHECK-LABEL: func.func @not_ours_to_free
// CHECK:      memref.dealloc
// CHECK-NOT:  memref.dealloc
func.func @not_ours_to_free() {
  %freed = memref.alloc() : memref<4xf32>
  memref.dealloc %freed : memref<4xf32>
  %given = memref.alloc() : memref<4xf32>
  call @unseen(%given) : (memref<4xf32>) -> ()
  return
}
