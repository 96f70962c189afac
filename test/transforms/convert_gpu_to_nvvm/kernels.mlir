// RUN: sparse-opt %s --convert-gpu-to-nvvm=has-redux --reconcile-unrealized-casts | FileCheck %s
// RUN: sparse-opt %s --convert-gpu-to-nvvm="index-bitwidth=32 use-bare-ptr-memref-call-conv" \
// RUN:   | FileCheck %s --check-prefix=BARE
// RUN: sparse-opt %s --convert-gpu-to-nvvm=allowed-dialects=arith | FileCheck %s --check-prefix=SOME

// CHECK-LABEL: gpu.module @kernels
// CHECK-DAG:     llvm.func @__nv_expf(f32) -> f32
// CHECK-DAG:     llvm.func @__nv_erf(f64) -> f64
// CHECK-DAG:     llvm.mlir.global internal @{{.*}} {addr_space = 3 : i32, {{.*}} : !llvm.array<64 x f32>
// CHECK:         llvm.func @kernel(
// CHECK-SAME:        gpu.kernel, gpu.known_block_size = array<i32: 64, 1, 1>, nvvm.kernel,
// CHECK-SAME:        nvvm.maxntid = array<i32: 64, 1, 1>
// CHECK:           nvvm.read.ptx.sreg.tid.x range <i32, 0, 64> : i32
// CHECK:           nvvm.read.ptx.sreg.nctaid.y range <i32, 1, 10> : i32
// CHECK:           %[[WIDE:.*]] = llvm.fpext %{{.*}} : f16 to f32
// CHECK:           llvm.call @__nv_expf(%[[WIDE]])
// CHECK:           llvm.intr.sqrt
// CHECK:           llvm.call @__nv_erf(
// CHECK:           nvvm.redux.sync max
// CHECK:           nvvm.barrier0
// CHECK:           llvm.atomicrmw fadd {{.*}} syncscope("device") monotonic : !llvm.ptr, f64
// CHECK:           llvm.return
// CHECK:       func.func @host
// CHECK-NEXT:    math.exp

// BARE: llvm.func @kernel(%{{.*}}: !llvm.ptr, %{{.*}}: f16, %{{.*}}: f64, %{{.*}}: i32)
// BARE-NOT: llvm.sext
// BARE: nvvm.shfl.sync bfly

// SOME: llvm.func @kernel
// SOME: math.exp
// SOME: nvvm.barrier0
// SOME: memref.atomic_rmw
// SOME: llvm.return
gpu.module @kernels {
  gpu.func @kernel(%m: memref<8xf64>, %h: f16, %d: f64, %n: i32)
      workgroup(%shared: memref<64xf32, #gpu.address_space<workgroup>>)
      kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.thread_id x
    %rows = gpu.grid_dim y upper_bound 9
    %0 = math.exp %h : f16
    %1 = math.sqrt %d : f64
    %2 = math.erf %1 : f64
    %3 = gpu.subgroup_reduce maxsi %n uniform : (i32) -> i32
    gpu.barrier
    %4 = memref.atomic_rmw addf %2, %m[%i] : (f64, memref<8xf64>) -> f64
    gpu.return
  }
}

func.func @host(%x: f32) {
  %0 = math.exp %x : f32
  return
}
