// RUN: sparse-opt %s --split-input-file --gpu-kernel-outlining | FileCheck %s
// RUN: sparse-opt %s --split-input-file --gpu-kernel-outlining='data-layout-str=#dlti.dl_spec<index=32:i32>' \
// RUN:   | FileCheck %s --check-prefix=LAYOUT
// RUN: not sparse-opt %s --gpu-kernel-outlining=data-layout-str=32 2>&1 | FileCheck %s --check-prefix=BAD

// LAYOUT: gpu.module @twice_kernel attributes {dlti.dl_spec = #dlti.dl_spec<index = 32 : i32>}
// BAD: error: {{.*}} needs a #dlti.dl_spec<...> for its data-layout-str

// CHECK:      module attributes {gpu.container_module}
// CHECK:        %[[DONE:.*]] = gpu.launch_func async [%arg3] @twice_kernel::@twice_kernel
// CHECK-SAME:     dynamic_shared_memory_size %arg2 args(%arg1 : memref<?xindex>, %arg0 : index)
// CHECK:        gpu.launch_func @twice_kernel_0::@twice_kernel
// CHECK:        return %[[DONE]]
// CHECK:      gpu.func @twice_kernel(%arg0: memref<?xindex>, %arg1: index) workgroup(%arg2 : memref<4xindex, 3>) kernel {
// CHECK:        scf.for %arg3 = %thread_id_x to %arg1 step %block_dim_x
// CHECK:      gpu.func @twice_kernel() kernel attributes {known_block_size = array<i32: 8, 8, 8>, known_grid_size = array<i32: 8, 8, 8>}
// CHECK:        cf.br ^bb1(%block_id_y : index)
// CHECK:        gpu.return
func.func @twice(%n: index, %m: memref<?xindex>, %bytes: i32, %t: !gpu.async.token) -> !gpu.async.token {
  %done = gpu.launch async [%t] blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n)
             dynamic_shared_memory_size %bytes workgroup(%tile: memref<4xindex, 3>) {
    scf.for %i = %tx to %n step %sx {
      %x = memref.load %tile[%i] : memref<4xindex, 3>
      memref.store %x, %m[%i] : memref<?xindex>
    }
    gpu.terminator
  }
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c8, %gy = %c8, %gz = %c8)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c8, %sz = %c8) {
    cf.br ^next(%by : index)
  ^next(%row: index):
    gpu.printf "%d", %row : index
    gpu.terminator
  }
  return %done : !gpu.async.token
}

// -----

// CHECK:      gpu.module @user_kernel
// CHECK:        func.func private @outer
// CHECK:        memref.global "private" constant @table
// CHECK:        func.func private @leaf
// CHECK:        func.func private @inner
// CHECK-NOT:    @unused
memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]>
func.func private @unused()
func.func private @leaf()
func.func private @inner() {
  call @outer() : () -> ()
  return
}
func.func private @outer() {
  call @inner() : () -> ()
  return
}
func.func @user(%n: index, %some: i1) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    scf.if %some {
      func.call @leaf() : () -> ()
    }
    func.call @outer() : () -> ()
    %table = memref.get_global @table : memref<2xf32>
    gpu.terminator
  }
  return
}

// -----

// CHECK:      gpu.module @shared
// CHECK-NEXT:   gpu.func @step()
// CHECK:        gpu.func @step_0()
// CHECK:      gpu.launch_func @shared::@step blocks
// CHECK-NEXT: gpu.launch_func @shared::@step_0 blocks
// CHECK-NEXT: gpu.launch_func @fresh::@named_kernel clusters in
gpu.module @shared {}
func.func @named(%n: index) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) module(@shared) function(@step) {
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) module(@shared) function(@step) {
    gpu.terminator
  }
  gpu.launch clusters(%cx, %cy, %cz) in (%wx = %n, %wy = %n, %wz = %n)
             blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) module(@fresh) {
    gpu.printf "%d", %cx : index
    gpu.terminator
  }
  return
}
