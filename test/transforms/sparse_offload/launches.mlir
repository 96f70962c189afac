// RUN: sparse-opt %s --split-input-file --sparse-offload --canonicalize --cse | FileCheck %s

// CHECK:       module attributes {sparse_opt.on_device}
// CHECK-LABEL: func.func @box
// CHECK-DAG:     %[[MOST:.*]] = arith.constant 2147483647
// CHECK:         %[[TOTAL:.*]] = arith.muli
// CHECK:         arith.divui
// CHECK:         %[[BLOCKS:.*]] = arith.minui %{{.*}}, %[[MOST]]
// CHECK:         %[[ANY:.*]] = arith.cmpi ne, %[[TOTAL]], %c0
// CHECK:         scf.if %[[ANY]]
// CHECK:           gpu.launch blocks({{.*}}) in (%{{.*}} = %[[BLOCKS]], {{.*}} threads({{.*}} = %c256,
// CHECK:             scf.for %{{.*}} to %[[TOTAL]]
// CHECK-NOT:           arith.divui
// CHECK:               arith.mului_extended
// CHECK-NOT:           arith.divui
// CHECK:               memref.store
func.func @box(%a: memref<?x?xf32>, %m: index, %n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%m, %n) step (%c1, %c1) {
    memref.store %x, %a[%i, %j] : memref<?x?xf32>
  }
  return
}

// -----

// Only the first lane reads y[i], so none has to wait before it is written.
// CHECK-LABEL: func.func @row_sums
// CHECK-NOT:     {{gpu.barrier|nvvm.bar|gpu.memcpy|gpu.wait}}
// CHECK:         %[[IS_LEADER:.*]] = arith.cmpi eq, %[[LANE:.*]], %c0
// CHECK:         scf.if %[[IS_LEADER]] -> (f32)
// CHECK-NEXT:      memref.load %arg1
// CHECK-NOT:     {{gpu.barrier|nvvm.bar}}
// CHECK:         %[[PART:.*]] = scf.for %{{.*}} = %[[LANE]] to %{{.*}} step %c8
// CHECK:         gpu.subgroup_reduce  add %[[PART]] cluster(size = 8)
// CHECK-NOT:     {{gpu.barrier|nvvm.bar}}
// CHECK:         scf.if %[[IS_LEADER]] {
// CHECK-NEXT:      memref.store
// CHECK-NOT:     {{gpu.barrier|nvvm.bar|gpu.memcpy|gpu.wait|gpu.launch }}
// CHECK:         return
func.func @row_sums(%a: memref<?x?xf32>, %y: memref<?xf32>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%m) step (%c1) {
    %old = memref.load %y[%i] : memref<?xf32>
    %new = scf.parallel (%j) = (%c0) to (%n) step (%c1) init (%old) -> f32 {
      %x = memref.load %a[%i, %j] : memref<?x?xf32>
      scf.reduce(%x : f32) {
      ^bb0(%p: f32, %q: f32):
        %r = arith.addf %p, %q : f32
        scf.reduce.return %r : f32
      }
    }
    memref.store %new, %y[%i] : memref<?xf32>
  } {sparse_opt.group = 8}
  return
}

// -----

// Each lane keeps its columns from one iteration to the next, unless the first column moves.
// CHECK-LABEL: func.func @updates
// CHECK:         gpu.launch
// CHECK-NOT:       nvvm.bar
// CHECK:           gpu.terminator
// CHECK:         gpu.launch
// CHECK:           scf.for
// CHECK:             scf.for
// CHECK-NEXT:          nvvm.bar.warp.sync %c-1_i32
func.func @updates(%y: memref<?x?xf32>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%m) step (%c1) {
    scf.for %k = %c0 to %n step %c1 {
      scf.parallel (%j) = (%c0) to (%n) step (%c1) {
        %old = memref.load %y[%i, %j] : memref<?x?xf32>
        %new = arith.addf %old, %old : f32
        memref.store %new, %y[%i, %j] : memref<?x?xf32>
      }
    }
  } {sparse_opt.group = 32}
  scf.parallel (%i) = (%c0) to (%m) step (%c1) {
    scf.for %k = %c0 to %n step %c1 {
      scf.parallel (%j) = (%k) to (%n) step (%c1) {
        %old = memref.load %y[%i, %j] : memref<?x?xf32>
        %new = arith.addf %old, %old : f32
        memref.store %new, %y[%i, %j] : memref<?x?xf32>
      }
    }
  } {sparse_opt.group = 32}
  return
}

// -----

// Four such buffers fit a block. The first barrier is for the group's last iteration.
// CHECK-LABEL: func.func @reverse
// CHECK:         gpu.launch {{.*}} threads({{.*}} = %c128, {{.*}} workgroup(%[[SHARED:.*]] : memref<4x1024xf64, #gpu.address_space<workgroup>>)
// CHECK:           nvvm.bar.warp.sync
// CHECK:           memref.store %{{.*}}, %[[SHARED]][%[[SLOT:.*]], %{{.*}}]
// CHECK:           nvvm.bar.warp.sync
// CHECK:           memref.load %[[SHARED]][%[[SLOT]], %{{.*}}]
func.func @reverse(%a: memref<?x1024xf64>, %m: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 1023 : index
  %n = arith.constant 1024 : index
  scf.parallel (%i) = (%c0) to (%m) step (%c1) {
    %row = memref.alloca() : memref<1024xf64>
    scf.parallel (%j) = (%c0) to (%n) step (%c1) {
      %x = memref.load %a[%i, %j] : memref<?x1024xf64>
      memref.store %x, %row[%j] : memref<1024xf64>
    }
    scf.parallel (%j) = (%c0) to (%n) step (%c1) {
      %k = arith.subi %last, %j : index
      %x = memref.load %row[%k] : memref<1024xf64>
      memref.store %x, %a[%i, %j] : memref<?x1024xf64>
    }
  } {sparse_opt.group = 32}
  return
}

// -----

// A block waits as a whole, and learns the leader's ticket by a reduction.
// CHECK-LABEL: func.func @tickets
// CHECK:         gpu.launch {{.*}} threads({{.*}} = %c128,
// CHECK:           %[[OWN:.*]] = scf.if
// CHECK-NEXT:        memref.atomic_rmw
// CHECK:           %[[TICKET:.*]] = gpu.all_reduce  or %[[OWN]] uniform
// CHECK:           memref.store %[[TICKET]]
// CHECK:           gpu.barrier
// CHECK-NEXT:      scf.if
// CHECK-NEXT:        memref.store
func.func @tickets(%next: memref<i32>, %a: memref<?x?xi32>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.parallel (%i) = (%c0) to (%m) step (%c1) {
    %ticket = memref.atomic_rmw addi %one, %next[] : (i32, memref<i32>) -> i32
    scf.parallel (%j) = (%c0) to (%n) step (%c1) {
      memref.store %ticket, %a[%i, %j] : memref<?x?xi32>
    }
    memref.store %one, %a[%i, %c1] : memref<?x?xi32>
  } {sparse_opt.group = 128}
  return
}

// -----

// The second step shares its launch with the store, and the host never waits.
// CHECK-LABEL: func.func @sum
// CHECK:         %[[PARTS:.*]] = gpu.alloc  (%{{.*}}) : memref<?xf64>
// CHECK:         gpu.launch
// CHECK:           gpu.all_reduce  add
// CHECK:           memref.store %{{.*}}, %[[PARTS]]
// CHECK:         gpu.launch blocks({{.*}}) in (%{{.*}} = %c1,
// CHECK:           memref.load %[[PARTS]]
// CHECK:           gpu.all_reduce  add
// CHECK:           memref.store %{{.*}}, %arg1[]
// CHECK:           gpu.terminator
// CHECK-NEXT:    }
// CHECK-NEXT:    gpu.dealloc  %[[PARTS]]
// CHECK-NEXT:    return
func.func @sum(%x: memref<?xf64>, %total: memref<f64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %old = memref.load %total[] : memref<f64>
  %new = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%old) -> f64 {
    %term = memref.load %x[%i] : memref<?xf64>
    scf.reduce(%term : f64) {
    ^bb0(%p: f64, %q: f64):
      %r = arith.addf %p, %q : f64
      scf.reduce.return %r : f64
    }
  }
  memref.store %new, %total[] : memref<f64>
  return
}

// -----

// CHECK-LABEL: func.func @check
// CHECK:         %[[STATUS:.*]] = gpu.alloc  () : memref<i32>
// CHECK-NEXT:    gpu.memset  %[[STATUS]], %c-1_i32
// CHECK:           memref.atomic_rmw minu %c0_i32, %[[STATUS]][]
// CHECK-NEXT:      nvvm.exit
// CHECK:         gpu.memcpy  %[[COPY:.*]], %[[STATUS]]
// CHECK:         gpu.wait
// CHECK:         %[[FAILED:.*]] = memref.load %[[COPY]][]
// CHECK:         %[[HOLDS:.*]] = arith.cmpi ne, %[[FAILED]], %c0_i32
// CHECK:         cf.assert %[[HOLDS]], "unset" {sparse_opt.check}
func.func @check(%flags: memref<?xi1>, %n: index) {
  scf.forall (%i) in (%n) {
    %flag = memref.load %flags[%i] : memref<?xi1>
    cf.assert %flag, "unset" {sparse_opt.check}
  }
  return
}

// -----

// The lanes count who is left, so that none goes on with what a failed one should have written.
// CHECK-LABEL: func.func @check_rows
// CHECK:         workgroup(%[[COUNTS:.*]] : memref<16xi32, #gpu.address_space<workgroup>>)
// CHECK:           memref.store %c0_i32, %[[COUNTS]]
// CHECK:           nvvm.bar.warp.sync
// CHECK:           nvvm.exit
// CHECK:           memref.atomic_rmw addi %c1_i32, %[[COUNTS]]
// CHECK-NEXT:      nvvm.bar.warp.sync
// CHECK-NEXT:      %[[LEFT:.*]] = memref.load %[[COUNTS]]
// CHECK-NEXT:      %[[IS_SHORT:.*]] = arith.cmpi ne, %[[LEFT]], %c16_i32
// CHECK-NEXT:      scf.if %[[IS_SHORT]]
// CHECK-NEXT:        nvvm.exit
func.func @check_rows(%flags: memref<?x?xi1>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    scf.forall (%j) in (%n) {
      %flag = memref.load %flags[%i, %j] : memref<?x?xi1>
      cf.assert %flag, "unset"
    }
  } {sparse_opt.group = 16}
  return
}
