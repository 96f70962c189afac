// Where mlir-opt is wrong or says nothing.
// RUN: sparse-opt %s --split-input-file --verify-diagnostics --canonicalize | FileCheck %s

// CHECK-LABEL: @launch_that_waits_without_a_token
// CHECK: gpu.launch [%arg1] blocks
func.func @launch_that_waits_without_a_token(%n: index, %t: !gpu.async.token) {
  gpu.launch [%t] blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    gpu.printf "after"
    gpu.terminator
  }
  return
}

// -----

// CHECK-LABEL: @copy_read_after_realloc
// CHECK: gpu.memcpy
func.func @copy_read_after_realloc(%device: memref<4xf32>) -> memref<8xf32> {
  %small = memref.alloc() : memref<4xf32>
  gpu.memcpy %small, %device : memref<4xf32>, memref<4xf32>
  %large = memref.realloc %small : memref<4xf32> to memref<8xf32>
  return %large : memref<8xf32>
}

// -----

module attributes {gpu.container_module} {
  func.func @missing_kernel_in_a_loop(%n: index) {
    scf.for %i = %n to %n step %n {
      // expected-error @below {{@m is no gpu.module}}
      gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
    }
    return
  }
}
