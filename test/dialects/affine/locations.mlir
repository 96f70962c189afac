// RUN: sparse-opt %s --mlir-print-debuginfo | sparse-opt --mlir-print-debuginfo | FileCheck %s

// CHECK: affine.for %arg1 loc("counter") = 0 to %arg0
func.func @loop(%n: index) {
  affine.for %i loc("counter") = 0 to %n {
  }
  return
}
