// RUN: sparse-opt %s --convert-to-llvm --split-input-file --verify-diagnostics

// expected-error @below {{run --sparsification-and-bufferization first}}
func.func private @tensors(tensor<4xf32>)

// -----

func.func @structured(%x: f32, %m: memref<4xf32>) {
  // expected-error @below {{run --convert-linalg-to-loops first}}
  linalg.fill ins(%x : f32) outs(%m : memref<4xf32>)
  return
}

// -----

func.func @tiny(%x: f32) {
  // expected-error @below {{f8E5M2, which LLVM has no type for}}
  %0 = arith.truncf %x : f32 to f8E5M2
  return
}

// -----

func.func private @free(i32)
func.func @f(%m: memref<4xf32>) {
  // expected-error @below {{needs the library function @free}}
  memref.dealloc %m : memref<4xf32>
  return
}
