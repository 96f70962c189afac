// RUN: sparse-opt %s --convert-to-llvm | FileCheck %s
// RUN: sparse-opt %s --convert-to-llvm="reassociate-fp-reductions enable-index-optimizations=false" | FileCheck %s --check-prefix=TUNED

// CHECK-LABEL: llvm.func private @outside(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64, %arg3: i64, %arg4: i64) -> i64
// CHECK: llvm.call @_mlir_ciface_outside
// CHECK: llvm.func @_mlir_ciface_outside(!llvm.ptr) -> i64
func.func private @outside(memref<?xf32>) -> index attributes {llvm.emit_c_interface}

// CHECK-LABEL: llvm.func @inside(%arg0: !llvm.ptr, %arg1: !llvm.ptr {llvm.noalias}, %arg2: i64, %arg3: f32)
// CHECK-SAME: -> !llvm.struct<(struct<(ptr, ptr, i64)>, f32)>
// CHECK-SAME: passthrough = ["nounwind"]
// CHECK: llvm.fadd {{.*}}#llvm.fastmath<contract>
// CHECK: llvm.func @_mlir_ciface_inside(%arg0: !llvm.ptr, %arg1: !llvm.ptr {llvm.noalias}, %arg2: f32)
// CHECK: %[[RESULTS:.*]] = llvm.call @inside
// CHECK: llvm.store %[[RESULTS]], %arg0
func.func @inside(%m: memref<f32> {llvm.noalias}, %x: f32) -> (memref<f32>, f32)
    attributes {llvm.emit_c_interface, passthrough = ["nounwind"]} {
  %twice = arith.addf %x, %x fastmath<contract> : f32
  return %m, %twice : memref<f32>, f32
}

// CHECK-LABEL: @options
// CHECK: llvm.icmp "slt" {{.*}} : vector<4xi32>
// CHECK: llvm.intr.vector.reduce.fadd{{.*}}#llvm.fastmath<none>
// TUNED-LABEL: @options
// TUNED: llvm.icmp "slt" {{.*}} : vector<4xi64>
// TUNED: llvm.intr.vector.reduce.fadd{{.*}}#llvm.fastmath<reassoc>
func.func @options(%n: index, %v: vector<4xf32>) -> (vector<4xi1>, f32) {
  %mask = vector.create_mask %n : vector<4xi1>
  %sum = vector.reduction <add>, %v : vector<4xf32> into f32
  return %mask, %sum : vector<4xi1>, f32
}

// In a buffer, each i13 takes 16 bits.
// CHECK-LABEL: @odd_width
// CHECK: llvm.load {{.*}} -> vector<4xi16>
// CHECK: llvm.trunc {{.*}} to vector<4xi13>
func.func @odd_width(%m: memref<?xi13>, %i: index) -> vector<4xi13> {
  %v = vector.load %m[%i] : memref<?xi13>, vector<4xi13>
  return %v : vector<4xi13>
}
