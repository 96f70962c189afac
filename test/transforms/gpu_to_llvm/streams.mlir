// RUN: sparse-opt %s --gpu-to-llvm --reconcile-unrealized-casts --split-input-file | FileCheck %s

// A stream is destroyed once, after its last use, and a join waits by an event.
// CHECK-LABEL: llvm.func @joined
// CHECK:         %[[A:.*]] = llvm.call @mgpuStreamCreate()
// CHECK:         %[[B:.*]] = llvm.call @mgpuStreamCreate()
// CHECK:         %[[EVENT:.*]] = llvm.call @mgpuEventCreate()
// CHECK-NEXT:    llvm.call @mgpuEventRecord(%[[EVENT]], %[[B]])
// CHECK-NEXT:    llvm.call @mgpuStreamWaitEvent(%[[A]], %[[EVENT]])
// CHECK-NEXT:    llvm.call @mgpuEventDestroy(%[[EVENT]])
// CHECK-NEXT:    llvm.call @mgpuMemFree(%{{.*}}, %[[A]])
// CHECK-NEXT:    llvm.call @mgpuStreamDestroy(%[[B]])
// CHECK-NEXT:    llvm.call @mgpuStreamSynchronize(%[[A]])
// CHECK-NEXT:    llvm.call @mgpuStreamSynchronize(%[[A]])
// CHECK-NEXT:    llvm.call @mgpuStreamDestroy(%[[A]])
// CHECK-NEXT:    llvm.return
func.func @joined(%m: memref<4xf32>) {
  %a = gpu.wait async
  %b = gpu.wait async
  %freed = gpu.dealloc async [%a, %b] %m : memref<4xf32>
  gpu.wait [%freed]
  gpu.wait [%a]
  return
}

// CHECK-LABEL: llvm.func @escaping
// CHECK:         %[[NULL:.*]] = llvm.mlir.zero
// CHECK-NEXT:    llvm.call @mgpuMemFree(%{{.*}}, %[[NULL]])
// CHECK-NEXT:    llvm.return %[[NULL]]
func.func @escaping(%m: memref<4xf32>) -> !gpu.async.token {
  %start = gpu.wait async
  %freed = gpu.dealloc async [%start] %m : memref<4xf32>
  return %freed : !gpu.async.token
}

// CHECK-LABEL: llvm.func @synchronous
// CHECK:         llvm.call @mgpuMemset32(%{{.*}}, %{{.*}}, %{{.*}}, %[[NULL:.*]]) :
// CHECK-NEXT:    llvm.call @mgpuStreamSynchronize(%[[NULL]])
func.func @synchronous(%m: memref<4xf32>, %x: f32) {
  gpu.memset %m, %x : memref<4xf32>, f32
  return
}

// -----

// CHECK-LABEL: llvm.func @queued
// CHECK-NOT:     mgpuStream
// CHECK:         llvm.call @mgpuMemset32
// CHECK-NOT:     mgpuStream
// CHECK:         gpu.launch_func <%{{.*}} : !llvm.ptr> @kernels::@kernel
// CHECK-NEXT:    %[[NULL:.*]] = llvm.mlir.zero
// CHECK-NEXT:    llvm.call @mgpuStreamSynchronize(%[[NULL]])
// CHECK:       gpu.func @kernel
module attributes {gpu.container_module, sparse_opt.on_device} {
  func.func @queued(%m: memref<4xf32>, %x: f32, %n: index) {
    gpu.memset %m, %x : memref<4xf32>, f32
    gpu.launch_func @kernels::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
    gpu.wait
    return
  }
  gpu.module @kernels {
    gpu.func @kernel() kernel {
      gpu.return
    }
  }
}
