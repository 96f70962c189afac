// RUN: sparse-opt %s --split-input-file --sparse-offload --gpu-launch-sink-index-computations \
// RUN:   --gpu-kernel-outlining --sparse-mark-kernel-arguments | FileCheck %s

// CHECK: gpu.func @copy_kernel(
// CHECK-SAME: memref<?xf32> {llvm.noalias, llvm.readonly}, %{{.*}}: memref<?xf32> {llvm.noalias}
func.func @copy(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  scf.forall (%i) in (%n) {
    %element = memref.load %x[%i] : memref<?xf32>
    memref.store %element, %y[%i] : memref<?xf32>
  }
  return
}

// -----

// One caller passes two views of one buffer.
// CHECK: gpu.func @copy_kernel(
// CHECK-NOT: llvm.
// CHECK: gpu.return
func.func private @copy(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  scf.forall (%i) in (%n) {
    %element = memref.load %x[%i] : memref<?xf32>
    memref.store %element, %y[%i] : memref<?xf32>
  }
  return
}
func.func @callers(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) {
  call @copy(%x, %y, %n) : (memref<?xf32>, memref<?xf32>, index) -> ()
  %front = memref.subview %x[0] [%n] [1] : memref<?xf32> to memref<?xf32>
  call @copy(%x, %front, %n) : (memref<?xf32>, memref<?xf32>, index) -> ()
  return
}
