// RUN: sparse-opt %s --gpu-async-region | FileCheck %s

// CHECK:      %[[START:.*]] = gpu.wait async
// CHECK-NEXT: %[[D:.*]], %[[MADE:.*]] = gpu.alloc async [%[[START]]]
// CHECK-NEXT: arith.constant
// CHECK-NEXT: %[[SET:.*]] = gpu.memset async [%[[MADE]], %arg1] %[[D]]
// CHECK-NEXT: %[[COPIED:.*]] = gpu.memcpy async [%[[SET]]] %arg0, %[[D]]
// CHECK-NEXT: gpu.wait [%[[COPIED]]]
// CHECK-NEXT: scf.if
// CHECK-NEXT:   %[[INNER:.*]] = gpu.wait async
// CHECK-NEXT:   %[[FREED:.*]] = gpu.dealloc async [%[[INNER]]]
// CHECK-NEXT:   gpu.wait [%[[FREED]]]
// CHECK:      %{{.*}}, %[[SIZED:.*]] = gpu.spmv_buffer_size async
// CHECK-NEXT: gpu.wait [%[[SIZED]], %arg1]
// CHECK-NEXT: return
func.func @f(%m: memref<4xf32>, %t: !gpu.async.token, %some: i1, %a: !gpu.sparse.spmat_handle, %b: !gpu.sparse.dntensor_handle) {
  %d = gpu.alloc () : memref<4xf32>
  %one = arith.constant 1.0 : f32
  %set = gpu.memset async [%t] %d, %one : memref<4xf32>, f32
  gpu.memcpy %m, %d : memref<4xf32>, memref<4xf32>
  scf.if %some {
    gpu.dealloc %d : memref<4xf32>
  }
  %size = gpu.spmv_buffer_size %a, %b, %b into f32
  gpu.wait [%t]
  return
}
