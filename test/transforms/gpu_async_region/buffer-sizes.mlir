// RUN: sparse-opt %s --gpu-async-region | FileCheck %s

// CHECK: %bufferSzs:3, %asyncToken = gpu.spmm_buffer_size async [%0]
// CHECK: gpu.wait [%asyncToken]
func.func @f(%a: !gpu.sparse.spmat_handle, %b: !gpu.sparse.dntensor_handle) {
  %sizes:3 = gpu.spmm_buffer_size %a, %b, %b : index, index, index into f16
  return
}
