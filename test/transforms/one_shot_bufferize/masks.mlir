// RUN: sparse-opt %s --one-shot-bufferize | FileCheck %s

// CHECK-LABEL: func @write_then_read
// CHECK: memref.copy %{{.*}}, %[[COPY:.*]] : memref
// CHECK: vector.mask %{{.*}} { vector.transfer_write %{{.*}}, %[[COPY]]
// CHECK: vector.mask %{{.*}} { vector.transfer_read %[[COPY]]
func.func @write_then_read(%t: tensor<?xf32>, %v: vector<4xf32>, %m: vector<4xi1>, %i: index, %pad: f32) -> vector<4xf32> {
  %w = vector.mask %m { vector.transfer_write %v, %t[%i] : vector<4xf32>, tensor<?xf32> } : vector<4xi1> -> tensor<?xf32>
  %r = vector.mask %m { vector.transfer_read %w[%i], %pad : tensor<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  return %r : vector<4xf32>
}
