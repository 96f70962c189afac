// RUN: sparse-opt %s --load-pass-plugin=%examples/reciprocal_pass.py --use-reciprocals \
// RUN:   | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: sparse-opt %s --load-pass-plugin=%examples/reciprocal_pass.py --use-reciprocals="exact=false" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ROUNDED

// CHECK-LABEL: func.func @scale
// CHECK:         %[[QUARTER:.*]] = arith.constant 2.500000e-01
// CHECK:         arith.mulf %arg0, %[[QUARTER]]
// EXACT:         arith.divf
// ROUNDED-NOT:   arith.divf
// CHECK:         return
func.func @scale(%x: f64) -> (f64, f64) {
  %four = arith.constant 4.0 : f64
  %five = arith.constant 5.0 : f64
  %0 = arith.divf %x, %four : f64
  %1 = arith.divf %x, %five : f64
  return %0, %1 : f64, f64
}
