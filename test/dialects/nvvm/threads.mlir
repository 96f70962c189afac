// RUN: sparse-opt %s | sparse-opt --mlir-print-op-generic | sparse-opt | FileCheck %s

// CHECK-LABEL: @threads
// CHECK: nvvm.read.ptx.sreg.tid.x range <i32, 0, 32> : i32
// CHECK: nvvm.read.ptx.sreg.cluster.nctaid.z : i32
// CHECK: nvvm.shfl.sync bfly %arg0, %arg1, %arg0, %arg0 : f32 -> f32
// CHECK: nvvm.shfl.sync up {{.*}} {return_value_and_is_valid} : i32 -> !llvm.struct<(i32, i1)>
// CHECK: nvvm.redux.sync umax %arg0, %arg0 : i32 -> i32
// CHECK: nvvm.barrier0
// CHECK: nvvm.exit
llvm.func @threads(%n: i32, %x: f32) {
  %0 = nvvm.read.ptx.sreg.tid.x range <i32, 0, 32> : i32
  %1 = nvvm.read.ptx.sreg.cluster.nctaid.z : i32
  %2 = nvvm.shfl.sync bfly %n, %x, %n, %n : f32 -> f32
  %3 = nvvm.shfl.sync up %n, %n, %n, %n {return_value_and_is_valid} : i32 -> !llvm.struct<(i32, i1)>
  %4 = nvvm.redux.sync umax %n, %n : i32 -> i32
  nvvm.barrier0
  nvvm.exit
  llvm.return
}
