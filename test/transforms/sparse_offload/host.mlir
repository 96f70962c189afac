// RUN: sparse-opt %s --split-input-file --sparse-offload --canonicalize --cse --verify-diagnostics \
// RUN:   | FileCheck %s

// Allocations, and a number that the host knows, do not split a run.
// CHECK-LABEL: func.func @one_run
// CHECK:         gpu.alloc
// CHECK:         gpu.alloc
// CHECK:         gpu.launch blocks({{.*}}) in (%{{.*}} = %c1, {{.*}} threads({{.*}}) in (%{{.*}} = %c1,
// CHECK-COUNT-2:   memref.store
// CHECK-NOT:     {{gpu.launch |gpu.wait}}
// CHECK:         return
func.func @one_run(%n: index) -> (memref<?xindex>, memref<?xindex>) {
  %c0 = arith.constant 0 : index
  %a = memref.alloc(%n) : memref<?xindex>
  memref.store %n, %a[%c0] : memref<?xindex>
  %size = memref.load %a[%c0] : memref<?xindex>
  %b = memref.alloc(%size) : memref<?xindex>
  memref.store %c0, %b[%c0] : memref<?xindex>
  return %a, %b : memref<?xindex>, memref<?xindex>
}

// -----

// CHECK-LABEL: func.func @one_wait
// CHECK-NOT:     {{gpu.launch|gpu.wait}}
// CHECK-COUNT-2: gpu.memcpy
// CHECK-NEXT:    gpu.wait
// CHECK-NOT:     gpu.
// CHECK:         return
func.func @one_wait(%positions: memref<?xi32>, %i: index) -> i64 {
  %c1 = arith.constant 1 : index
  %0 = memref.load %positions[%i] : memref<?xi32>
  %first = arith.extui %0 : i32 to i64
  %next = arith.addi %i, %c1 : index
  %1 = memref.load %positions[%next] : memref<?xi32>
  %end = arith.extui %1 : i32 to i64
  %length = arith.subi %end, %first : i64
  return %length : i64
}

// -----

// The launch reads its bounds and its factor by itself.
// CHECK-LABEL: func.func @no_wait
// CHECK-NOT:     {{memref.load|gpu.wait}}
// CHECK:         gpu.launch
// CHECK-DAG:       memref.load %arg0[%c1]
// CHECK-DAG:       memref.load %arg2[]
// CHECK-NOT:     gpu.wait
// CHECK:         return
func.func @no_wait(%positions: memref<?xindex>, %values: memref<?xf32>, %factor: memref<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = memref.load %positions[%c1] : memref<?xindex>
  %alpha = memref.load %factor[] : memref<f32>
  scf.parallel (%p) = (%c0) to (%end) step (%c1) {
    %old = memref.load %values[%p] : memref<?xf32>
    %new = arith.mulf %old, %alpha : f32
    memref.store %new, %values[%p] : memref<?xf32>
  } {"Emitted from" = "linalg.generic"}
  return
}

// -----

// Here it would change the number while other threads read it.
// CHECK-LABEL: func.func @overwritten
// CHECK:         gpu.memcpy
// CHECK:         gpu.wait
// CHECK:         gpu.launch
func.func @overwritten(%values: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %first = memref.load %values[%c0] : memref<?xf32>
  scf.forall (%i) in (%n) {
    %old = memref.load %values[%i] : memref<?xf32>
    %new = arith.divf %old, %first : f32
    memref.store %new, %values[%i] : memref<?xf32>
  }
  return
}

// -----

// CHECK-LABEL: func.func @serial
// CHECK:         %[[CELL:.*]] = gpu.alloc  () : memref<1xf32>
// CHECK:         gpu.launch
// CHECK:           func.call @last_on_device
// CHECK:           func.call @last_on_device
// CHECK:         gpu.memcpy  %{{.*}}, %[[CELL]]
// CHECK-NEXT:    gpu.wait
// CHECK-NOT:   func.func private @last(
// CHECK:       func.func private @last_on_device(
func.func @serial(%x: memref<?xf32>, %n: index, %start: f32) -> f32 {
  %0 = call @last(%x, %n, %start) : (memref<?xf32>, index, f32) -> f32
  %1 = call @last(%x, %n, %0) : (memref<?xf32>, index, f32) -> f32
  return %1 : f32
}
func.func private @last(%x: memref<?xf32>, %n: index, %start: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-remark @+1 {{this is a serial loop, so it runs on one thread of the GPU}}
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %start) -> f32 {
    %term = memref.load %x[%i] : memref<?xf32>
    %new = arith.subf %term, %old : f32
    scf.yield %new : f32
  }
  return %last : f32
}

// -----

// The library reads one buffer where it is, and writes a copy of the other.
// CHECK-LABEL: func.func @library
// CHECK:         %[[SIZES:.*]] = memref.alloca()
// CHECK-NEXT:    memref.store %arg1, %[[SIZES]]
// CHECK:         %[[COPY:.*]] = memref.alloc(
// CHECK-NEXT:    gpu.memcpy  %[[COPY]], %arg0
// CHECK-NEXT:    gpu.wait
// CHECK-NEXT:    call @fill(%[[SIZES]], %[[COPY]])
// CHECK-NEXT:    gpu.memcpy  %arg0, %[[COPY]]
// CHECK-NEXT:    gpu.wait
// CHECK-NEXT:    memref.dealloc %[[COPY]]
func.func @library(%x: memref<?xf32>, %n: index) {
  %sizes = memref.alloca() : memref<index>
  memref.store %n, %sizes[] : memref<index>
  call @fill(%sizes, %x) : (memref<index>, memref<?xf32>) -> ()
  return
}
func.func private @fill(memref<index>, memref<?xf32>)

// -----

// CHECK-LABEL: func.func @timed
// CHECK:         gpu.launch
// CHECK:         gpu.wait
// CHECK-NEXT:    call @rtclock
// CHECK:         gpu.launch
func.func @timed(%x: memref<f64>, %zero: f64) -> f64 {
  memref.store %zero, %x[] : memref<f64>
  %time = call @rtclock() : () -> f64
  memref.store %zero, %x[] : memref<f64>
  return %time : f64
}
func.func private @rtclock() -> f64

// -----

// CHECK-LABEL: func.func @unread
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @unread(%n: index) {
  %c0 = arith.constant 0 : index
  %small = memref.alloc(%n) : memref<?xindex>
  memref.store %n, %small[%c0] : memref<?xindex>
  %large = memref.realloc %small(%n) : memref<?xindex> to memref<?xindex>
  scf.forall (%i) in (%n) {
    memref.store %i, %large[%i] : memref<?xindex>
  }
  memref.dealloc %large : memref<?xindex>
  return
}
