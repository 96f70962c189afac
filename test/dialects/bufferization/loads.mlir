// RUN: sparse-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func @before_and_after_a_store
// CHECK:         tensor.extract %arg0
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    memref.load
func.func @before_and_after_a_store(%t: tensor<4xf32>, %i: index, %j: index) -> f32 {
  %m = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  %old = memref.load %m[%i] : memref<4xf32>
  memref.store %old, %m[%j] : memref<4xf32>
  %new = memref.load %m[%i] : memref<4xf32>
  return %new : f32
}

// CHECK-LABEL: func @store_of_an_earlier_iteration
// CHECK:         scf.for
// CHECK-NEXT:      tensor.extract %arg1
// CHECK-NEXT:      memref.load
func.func @store_of_an_earlier_iteration(%sums: tensor<4xf32>, %t: tensor<4xf32>, %n: index) {
  %out = bufferization.to_buffer %sums : tensor<4xf32> to memref<4xf32>
  %in = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %in[%i] : memref<4xf32>
    %sum = memref.load %out[%c0] : memref<4xf32>
    %more = arith.addf %sum, %x : f32
    memref.store %more, %out[%c0] : memref<4xf32>
  }
  return
}

// CHECK-LABEL: func @store_through_a_view_of_another_buffer
// CHECK-NOT:     tensor.extract
// CHECK:         memref.load
func.func @store_through_a_view_of_another_buffer(%t: tensor<4xf32>, %i: index, %x: f32) -> f32 {
  %read = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  %written = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  %view = memref.subview %written[1] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 1>>
  memref.store %x, %view[%i] : memref<2xf32, strided<[1], offset: 1>>
  %new = memref.load %read[%i] : memref<4xf32>
  return %new : f32
}
