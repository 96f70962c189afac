// RUN: sparse-opt %s --sparse-check-accesses --verify-semantics | FileCheck %s

#i = affine_map<(i) -> (i)>

// CHECK-LABEL: func.func @proved
// CHECK-NOT:     cf.assert
// CHECK:         return
func.func @proved(%x: memref<?xf64>, %fill: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  scf.for %i = %c1 to %n step %c1 {
    %previous = arith.subi %i, %c1 : index
    memref.store %fill, %x[%previous] : memref<?xf64>
  }
  return
}

// CHECK-LABEL: func.func @before_the_loop
// CHECK:         cf.assert %{{.*}}, "'memref.store' has a subscript out of bounds in dimension 0
// CHECK:         scf.for
// CHECK-NEXT:      memref.store
func.func @before_the_loop(%x: memref<?xf64>, %n: index, %fill: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %fill, %x[%i] : memref<?xf64>
  }
  return
}

// What the earlier iterations print must not be lost.
// CHECK-LABEL: func.func @after_output
// CHECK-NOT:     cf.assert
// CHECK:         scf.for
// CHECK:           cf.assert
// CHECK-NEXT:      memref.load
func.func @after_output(%x: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %e = memref.load %x[%i] : memref<?xf64>
    vector.print %e : f64
  }
  return
}

// CHECK-LABEL: func.func @gather
// CHECK:         cf.assert %{{.*}}, "'linalg.generic' needs the same size
// CHECK:         linalg.generic
// CHECK:           %[[AT:.*]] = "cf.guard"
// CHECK-NEXT:      tensor.extract %{{.*}}[%[[AT]]]
func.func @gather(%x: tensor<?xf64>, %at: tensor<?xindex>, %out: tensor<?xf64>) -> tensor<?xf64> {
  %r = linalg.generic {indexing_maps = [#i, #i], iterator_types = ["parallel"]}
      ins(%at : tensor<?xindex>) outs(%out : tensor<?xf64>) {
  ^bb0(%i: index, %old: f64):
    %e = tensor.extract %x[%i] : tensor<?xf64>
    linalg.yield %e : f64
  } -> tensor<?xf64>
  return %r : tensor<?xf64>
}
