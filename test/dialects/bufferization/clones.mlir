// A buffer that is freed after its clone stands in for it only if it has the clone's layout.
// RUN: sparse-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func @other_stride
// CHECK-NEXT:    bufferization.clone
func.func @other_stride(%m: memref<5xi64, strided<[3]>>) -> memref<5xi64> {
  %copy = bufferization.clone %m : memref<5xi64, strided<[3]>> to memref<5xi64>
  memref.dealloc %m : memref<5xi64, strided<[3]>>
  return %copy : memref<5xi64>
}

// CHECK-LABEL: func @unknown_stride
// CHECK-NEXT:    bufferization.clone
func.func @unknown_stride(%m: memref<5xi64, strided<[?]>>) -> memref<5xi64> {
  %copy = bufferization.clone %m : memref<5xi64, strided<[?]>> to memref<5xi64>
  memref.dealloc %m : memref<5xi64, strided<[?]>>
  return %copy : memref<5xi64>
}

// CHECK-LABEL: func @other_memory_space
// CHECK-NEXT:    bufferization.clone
func.func @other_memory_space(%m: memref<5xi64, 1>) -> memref<5xi64> {
  %copy = bufferization.clone %m : memref<5xi64, 1> to memref<5xi64>
  memref.dealloc %m : memref<5xi64, 1>
  return %copy : memref<5xi64>
}

// CHECK-LABEL: func @same_layout
// CHECK-NEXT:    memref.cast
// CHECK-NEXT:    return
func.func @same_layout(%m: memref<?x?xi64>) -> memref<4x5xi64> {
  %copy = bufferization.clone %m : memref<?x?xi64> to memref<4x5xi64>
  memref.dealloc %m : memref<?x?xi64>
  return %copy : memref<4x5xi64>
}
