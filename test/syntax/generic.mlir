// RUN: sparse-opt %s --allow-unregistered-dialect | FileCheck %s
// RUN: sparse-opt %s --allow-unregistered-dialect --mlir-print-debuginfo | FileCheck %s --check-prefix=LOC

// Aliases are resolved, and maps get new ones.
// CHECK: #map = affine_map<(d0, d1)[s0] -> (d0 + d1, d0 mod 4)>
// CHECK: #set = affine_set<(d0) : (-d0 + 4 >= 0)>
#shuffle = affine_map<(i, j)[s] -> (j + i, (i + 4) mod 4)>
!matrix = tensor<4x?xf32, "mine">
#origin = loc("a.py":1:2)

// CHECK: module @named attributes {my.map = #map, my.set = #set}
module @named attributes {my.set = affine_set<(i) : (i <= 4)>, my.map = #shuffle} {
  // CHECK: func.func private @maker(i32 {my.flag}, tensor<4x?xf32, "mine">) -> ((i32) -> i32)
  func.func private @maker(i32 {my.flag}, !matrix) -> ((i32) -> i32)

  // LOC: @f(%arg0: i32 loc("{{.*}}":17:16), %arg1: tensor<4x?xf32, "mine"> loc("m"))
  func.func @f(%a: i32, %m: !matrix loc("m")) -> (i32 {my.scale = 1.5}) {
    // CHECK:      %0:3 = "my.op"(%arg0) <{p = #map, q = affine_map<(d0) -> (d0 + 1)>}> ({
    // CHECK-NEXT: ^bb0(%arg2: vector<2x[4]xindex>):
    // CHECK:      ^bb1:  // 2 preds: ^bb0, ^bb0
    // CHECK-NEXT: floats = [1.000000e-01 : f32, 3.14159265358979, 0x7FC00000 : f32], wrapped = -1 : i8
    %pair:2, %last = "my.op"(%a) <{p = #shuffle, q = affine_map<(i) -> (i + 1)>}> ({
    ^entry(%v: vector<2x[4]xindex>):
      "my.jump"()[^next, ^next] : () -> ()
    ^next:
      "my.end"() {wrapped = 255 : i8, floats = [0.1 : f32, 3.14159265358979, 0x7FC00000 : f32]}
          : () -> () loc(fused["a", #origin])
    }, {}) : (i32) -> (i32, f32, !my.handle<[3]>) loc(#later)
    // CHECK: %1 = call @maker(%0#0, %arg1)
    // CHECK: call_indirect %1(%arg0) : (i32) -> i32
    %f = call @maker(%pair#0, %m) : (i32, !matrix) -> ((i32) -> i32)
    %r = call_indirect %f(%a) : (i32) -> i32
    // CHECK: dense_resource<weights> : tensor<2xi8>
    %w = arith.constant dense_resource<weights> : tensor<2xi8>
    return %r : i32
  }
}
// LOC: = loc(callsite(#loc{{[0-9]+}} at #loc{{[0-9]+}}))
#later = loc(callsite("f"("b.py":1:1 to 3:4) at #origin))

// CHECK: weights: "0x010000000102"
{-# dialect_resources: { builtin: { weights: "0x010000000102" } } #-}
