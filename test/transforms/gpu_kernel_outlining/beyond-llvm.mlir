// Where mlir-opt is wrong or fails.
// RUN: sparse-opt %s --split-input-file --gpu-kernel-outlining | FileCheck %s

// CHECK: gpu.printf "%d", %cluster_dim_blocks_x
func.func @size_of_a_cluster(%n: index) {
  gpu.launch clusters(%cx, %cy, %cz) in (%wx = %n, %wy = %n, %wz = %n)
             blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    gpu.printf "%d", %wx : index
    gpu.terminator
  }
  return
}

// -----

// CHECK:      module @inner attributes {gpu.container_module} {
// CHECK:        gpu.launch_func @f_kernel::@f_kernel
// CHECK:        gpu.module @f_kernel
module {
  module @inner {
    func.func @f(%n: index) {
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
        gpu.terminator
      }
      return
    }
  }
}
