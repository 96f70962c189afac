// Where mlir-opt crashes, or makes a kernel that computes something else.

// RUN: sparse-opt %s --split-input-file --sparse-gpu-codegen=num-threads=3 --verify-diagnostics | FileCheck %s
// RUN: sparse-opt %s --split-input-file --sparse-gpu-codegen=num-threads=3 --verify-semantics -o /dev/null
// RUN: sparse-opt %s --split-input-file --sparse-gpu-codegen=num-threads=4096 2>&1 | FileCheck %s --check-prefix=WIDE

// WIDE-DAG: warning: num-threads is lowered to 1024
// WIDE-DAG: threads in (%c1024, %c1, %c1)

// CHECK-LABEL: func.func @copies_back_what_is_written
// CHECK:      %[[RAN:.*]] = gpu.launch_func
// CHECK-SAME:   args(%[[X:.*]] : memref<8xf32>, %[[Y:.*]] : memref<8xf32>, %[[Z:.*]] : memref<2x8xf32>)
// CHECK-NEXT: %[[T0:.*]] = gpu.memcpy async [%[[RAN]]] %arg1, %[[Y]]
// CHECK-NEXT: %[[T1:.*]] = gpu.dealloc async [%[[T0]]] %[[Y]]
// CHECK-NEXT: gpu.memcpy async [%[[T1]]] %arg2, %[[Z]]
// CHECK-NOT:  gpu.memcpy
// CHECK:      return
func.func @copies_back_what_is_written(%x: memref<8xf32>, %y: memref<8xf32>, %z: memref<2x8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    %v = memref.load %x[%i] : memref<8xf32>
    memref.store %v, %y[%i] : memref<8xf32>
    %column = memref.subview %z[0, %i] [2, 1] [1, 1] : memref<2x8xf32> to memref<2xf32, strided<[8], offset: ?>>
    memref.store %v, %column[%c1] : memref<2xf32, strided<[8], offset: ?>>
  } {"Emitted from" = "linalg.generic"}
  return
}

// -----

// CHECK-LABEL: func.func @waits_without_an_output
// CHECK:      %[[RAN:.*]] = gpu.launch_func
// CHECK-NEXT: gpu.wait [%[[RAN]]]
func.func @waits_without_an_output(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    %sum = arith.addi %i, %n : index
    %holds = arith.cmpi sge, %sum, %n : index
    cf.assert %holds, "overflow"
  } {"Emitted from" = "linalg.generic"}
  return
}

// -----

// CHECK:      gpu.module @sparse_kernels_0
// CHECK:        gpu.func @kernel0
// CHECK:          scf.for
// CHECK-NEXT:       scf.parallel
// CHECK-NOT:    gpu.func
// CHECK:      func.func @sparse_kernels
// CHECK:        gpu.launch_func async @sparse_kernels_0::@kernel0
func.func @sparse_kernels(%y: memref<4x4xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    scf.parallel (%j) = (%c0) to (%c4) step (%c1) {
      memref.store %v, %y[%i, %j] : memref<4x4xf32>
    } {"Emitted from" = "linalg.generic"}
  } {"Emitted from" = "linalg.generic"}
  return
}

// -----

// CHECK: module attributes {gpu.container_module}
// CHECK:   gpu.module @mine
// CHECK:     gpu.func @kernel1(%[[ONLY:.*]]: memref<8xf32>)
// CHECK:       memref.store %{{.*}}, %[[ONLY]]
// CHECK:       memref.load %[[ONLY]]
gpu.module @mine {
  gpu.func @kernel0() kernel {
    gpu.return
  }
}
memref.global "private" @g : memref<8xf32> = dense<1.0>
func.func @two_names_for_one_buffer() -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %three = arith.constant 3.0 : f32
  %a = memref.get_global @g : memref<8xf32>
  %b = memref.get_global @g : memref<8xf32>
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    memref.store %three, %a[%i] : memref<8xf32>
    %v = memref.load %b[%i] : memref<8xf32>
    %twice = arith.addf %v, %v : f32
    memref.store %twice, %a[%i] : memref<8xf32>
  } {"Emitted from" = "linalg.generic"}
  %first = memref.load %a[%c0] : memref<8xf32>
  return %first : f32
}

// -----

// CHECK-LABEL: func.func @left_alone
// CHECK-NOT: gpu.
func.func @left_alone(%y: memref<8xf32>, %m: memref<4x4xf32>, %v: f32, %z: complex<f32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  // expected-warning @below {{stays on the host: it has a reduction}}
  %sum = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init (%v) -> f32 {
    %term = memref.load %y[%i] : memref<8xf32>
    scf.reduce(%term : f32) {
    ^bb0(%a: f32, %b: f32):
      %both = arith.addf %a, %b : f32
      scf.reduce.return %both : f32
    }
  } {"Emitted from" = "linalg.generic"}
  // expected-warning @below {{it does not count from 0 in steps of 1}}
  scf.parallel (%i) = (%c0) to (%c4) step (%c2) {
    scf.parallel (%j) = (%c0) to (%c4) step (%c1) {
      memref.store %v, %m[%i, %j] : memref<4x4xf32>
    } {"Emitted from" = "linalg.generic"}
  } {"Emitted from" = "linalg.generic"}
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    // expected-warning @below {{it is inside a parallel loop}}
    scf.parallel (%j) = (%c0) to (%c2) step (%c1) {
      memref.store %sum, %m[%i, %j] : memref<4x4xf32>
    } {"Emitted from" = "linalg.generic"}
  }
  // expected-warning @below {{it has several indices}}
  scf.parallel (%i, %j) = (%c0, %c0) to (%c2, %c2) step (%c1, %c1) {
    memref.store %v, %m[%i, %j] : memref<4x4xf32>
  } {"Emitted from" = "linalg.generic"}
  // expected-warning @below {{a kernel cannot take its value of type complex<f32>}}
  scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
    %real = complex.re %z : complex<f32>
    memref.store %real, %y[%i] : memref<8xf32>
  } {"Emitted from" = "linalg.generic"}
  // expected-warning @below {{its 'func.call' names @helper, which belongs to the host}}
  scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
    func.call @helper() : () -> ()
  } {"Emitted from" = "linalg.generic"}
  // expected-warning @below {{a kernel cannot run its 'vector.print'}}
  scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
    vector.print %v : f32
  } {"Emitted from" = "linalg.generic"}

  %half = memref.subview %y[4] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 4>>
  // expected-warning @below {{it writes memory that it also reaches through another view}}
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    memref.store %v, %half[%i] : memref<4xf32, strided<[1], offset: 4>>
    memref.store %sum, %y[%i] : memref<8xf32>
  } {"Emitted from" = "linalg.generic"}
  // expected-warning @below {{its 'memref.subview' depends on the layout of memref<4xf32, strided<[1], offset: 4>>}}
  scf.parallel (%i) = (%c0) to (%c2) step (%c1) {
    %one = memref.subview %half[%i] [1] [1] : memref<4xf32, strided<[1], offset: 4>> to memref<1xf32, strided<[1], offset: ?>>
    memref.store %sum, %one[%c0] : memref<1xf32, strided<[1], offset: ?>>
  } {"Emitted from" = "linalg.generic"}
  %heap = memref.alloc() : memref<8xf32>
  // expected-warning @below {{it frees a buffer of the host}}
  scf.parallel (%i) = (%c0) to (%c1) step (%c1) {
    memref.dealloc %heap : memref<8xf32>
  } {"Emitted from" = "linalg.generic"}
  return %sum : f32
}

func.func private @helper() {
  return
}
