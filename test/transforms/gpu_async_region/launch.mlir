// RUN: sparse-opt %s --gpu-async-region --verify-diagnostics

func.func @f(%n: index) {
  // expected-error @below {{run --gpu-kernel-outlining first}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    gpu.terminator
  }
  return
}
