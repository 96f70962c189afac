// RUN: sparse-opt %s --canonicalize=test-convergence | FileCheck %s

// CHECK-LABEL: @waits
// CHECK-NEXT:    %[[SET:.*]] = gpu.memset async %arg0
// CHECK-NEXT:    gpu.wait [%[[SET]]]
// CHECK-NEXT:    return
func.func @waits(%m: memref<4xf32>, %x: f32) {
  %idle = gpu.wait async
  %set = gpu.memset async %m, %x : memref<4xf32>, f32
  %same = gpu.wait async [%set]
  %unused = gpu.wait async [%set, %same]
  gpu.wait [%idle, %same]
  gpu.wait
  return
}

// CHECK-LABEL: @copies
// CHECK-NOT:     memref.cast
// CHECK:         %[[READ:.*]] = gpu.alloc ()
// CHECK-NEXT:    gpu.memcpy %[[READ]], %arg0 : memref<4xf32>, memref<4xf32>
// CHECK-NEXT:    gpu.memcpy %arg0, %[[READ]]
// CHECK-NEXT:    %[[UNREAD:.*]] = gpu.alloc (%arg1)
// CHECK-NEXT:    gpu.dealloc [%arg2] %[[UNREAD]]
// CHECK-NEXT:    return %arg1
func.func @copies(%m: memref<4xf32>, %n: index, %t: !gpu.async.token) -> index {
  %zero = arith.constant 0 : index
  %any = memref.cast %m : memref<4xf32> to memref<?xf32>
  %read = gpu.alloc () : memref<4xf32>
  gpu.memcpy %read, %any : memref<4xf32>, memref<?xf32>
  gpu.memcpy %any, %read : memref<?xf32>, memref<4xf32>
  %unread = gpu.alloc (%n) : memref<?xf32>
  %size = memref.dim %unread, %zero : memref<?xf32>
  %copied = gpu.memcpy async [%t] %unread, %any : memref<?xf32>, memref<?xf32>
  gpu.dealloc [%copied] %unread : memref<?xf32>
  %unused, %made = gpu.alloc async () : memref<4xf32>
  return %size : index
}

// CHECK-LABEL: @launches
// CHECK:         gpu.launch {{.*}} threads(%[[TX:[a-z0-9]*]],
// CHECK-NEXT:      %[[SUM:.*]] = gpu.subgroup_reduce add %arg2 uniform :
// CHECK-NEXT:      %[[FIRST:.*]] = gpu.subgroup_broadcast %[[SUM]], first_active_lane
// CHECK-NEXT:      gpu.barrier
// CHECK-NEXT:      scf.if
// CHECK-NEXT:        gpu.all_reduce add %[[FIRST]] {
// CHECK:             memref.store {{.*}}[%c0, %[[TX]]]
// CHECK-NOT:     gpu.launch
func.func @launches(%m: memref<?x?xi32>, %wide: index, %k: i32, %some: i1) {
  %n = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %wide, %sy = %n, %sz = %n) {
    %own = gpu.subgroup_reduce mul %k cluster(size = 1) : (i32) -> i32
    %sum = gpu.subgroup_reduce add %own : (i32) -> i32
    %first = gpu.subgroup_broadcast %sum, first_active_lane : i32
    %again = gpu.subgroup_broadcast %first, specific_lane %k : i32
    gpu.barrier
    gpu.barrier
    scf.if %some {
      %all = gpu.all_reduce add %again {} : (i32) -> i32
      memref.store %all, %m[%bx, %tx] : memref<?x?xi32>
    }
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    %x = memref.load %m[%bx, %tx] : memref<?x?xi32>
    gpu.terminator
  }
  return
}
