// RUN: sparse-opt %s --one-shot-bufferize="unknown-type-conversion=identity-layout-map buffer-alignment=8" | FileCheck %s --check-prefix=INSIDE
// RUN: sparse-opt %s --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" | FileCheck %s --check-prefix=WHOLE
// RUN: sparse-opt %s --one-shot-bufferize="bufferize-function-boundaries copy-before-write" | FileCheck %s --check-prefix=COPY
// RUN: sparse-opt %s --one-shot-bufferize="dialect-filter=linalg test-analysis-only" | FileCheck %s --check-prefix=MARKS

// INSIDE:      func @set(%arg0: tensor<4xf32>
// INSIDE-NEXT:   bufferization.to_buffer %arg0 : tensor<4xf32> to memref<4xf32>
// INSIDE-NEXT:   memref.alloc() {alignment = 8 : i64}
// INSIDE-NEXT:   memref.copy

// WHOLE:       func @set(%arg0: memref<4xf32>, %arg1: f32, %arg2: index) -> memref<4xf32>
// WHOLE-NEXT:    memref.store %arg1, %arg0[%arg2]
// WHOLE-NEXT:    linalg.fill ins(%arg1 : f32) outs(%arg0 : memref<4xf32>)
// WHOLE-NEXT:    return %arg0

// COPY:        func @set(%arg0: memref<4xf32, strided<[?], offset: ?>>, {{.*}}) -> memref<4xf32>
// COPY-NEXT:     %alloc = memref.alloc
// COPY-NEXT:     memref.copy %arg0, %alloc
// COPY-NEXT:     memref.store
// COPY-NEXT:     %alloc_0 = memref.alloc
// COPY-NEXT:     linalg.fill

// MARKS:       linalg.fill {__inplace_operands_attr__ = ["none", "false"]}
func.func @set(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %0 = tensor.insert %x into %t[%i] : tensor<4xf32>
  %1 = linalg.fill ins(%x : f32) outs(%0 : tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
