// RUN: sparse-opt %s --gpu-launch-sink-index-computations | FileCheck %s

// The size of %other stays outside, since the launch would have to take that buffer too.
// CHECK:      %[[OTHER:.*]] = memref.dim %arg2
// CHECK:      gpu.launch
// CHECK-NEXT:   %[[ZERO:.*]] = arith.constant 0
// CHECK-NEXT:   %[[SIZE:.*]] = memref.dim %arg1, %[[ZERO]]
// CHECK-NEXT:   %[[LESS:.*]] = arith.cmpi ult, %[[SIZE]], %[[OTHER]]
// CHECK-NEXT:   %[[LEAST:.*]] = arith.select %[[LESS]], %[[SIZE]], %[[OTHER]]
// CHECK-NEXT:   memref.store %[[LEAST]], %arg1[%[[OTHER]]]
// CHECK-NEXT:   memref.store %2, %arg1
func.func @f(%n: index, %m: memref<?xindex>, %other: memref<?xindex>) {
  %zero = arith.constant 0 : index
  %size = memref.dim %m, %zero : memref<?xindex>
  %limit = memref.dim %other, %zero : memref<?xindex>
  %less = arith.cmpi ult, %size, %limit : index
  %least = arith.select %less, %size, %limit : index
  %sum = arith.addi %size, %size : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    memref.store %least, %m[%limit] : memref<?xindex>
    memref.store %sum, %m[%tx] : memref<?xindex>
    gpu.terminator
  }
  return
}
