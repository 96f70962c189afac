// RUN: sparse-opt %s --gpu-to-llvm --split-input-file --verify-diagnostics

func.func @wide_fill(%m: memref<4xf64>, %x: f64) {
  // expected-error @below {{--convert-to-llvm launches a kernel for it}}
  gpu.memset %m, %x : memref<4xf64>, f64
  return
}

// -----

func.func @strided(%m: memref<4xf64, strided<[2]>>, %n: index) {
  // expected-error @below {{needs contiguous buffers}}
  %vector = gpu.create_dn_tensor %m, %n : index into memref<4xf64, strided<[2]>>
  return
}

// -----

func.func @narrow(%indices: memref<4xi8>, %values: memref<4xf32>, %n: index) {
  // expected-error @below {{works on i8, where the library takes i16, i32, i64}}
  %a = gpu.create_csr %n, %n, %n, %indices, %indices, %values : memref<4xi8>, memref<4xi8>, memref<4xf32>
  return
}

// -----

func.func @unknown(%handle: !gpu.sparse.dntensor_handle) {
  // expected-error @below {{to tell a vector from a matrix}}
  gpu.destroy_dn_tensor %handle
  return
}

// -----

func.func @escaping(%m: memref<8x8xf16>, %n: index) -> !gpu.sparse.spmat_handle {
  // expected-error @below {{gives a handle for 2:4 products only}}
  %a = gpu.create_2to4_spmat {PRUNE_ONLY} %n, %n, %m : memref<8x8xf16>
  return %a : !gpu.sparse.spmat_handle
}
