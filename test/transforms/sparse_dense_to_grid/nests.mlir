// RUN: sparse-opt %s --sparse-dense-to-grid --verify-semantics 2>&1 | FileCheck %s

#rows = affine_map<(i, j) -> (i)>
#columns = affine_map<(i, j) -> (j)>
#both = affine_map<(i, j) -> (i, j)>

// Neighbouring threads write neighbouring elements.
// CHECK-LABEL: func.func @transpose
// CHECK:         scf.parallel (%[[J:.*]], %[[I:.*]]) =
// CHECK:           memref.store %{{.*}}, %arg1[%[[J]], %[[I]]]
func.func @transpose(%a: memref<3x5xf64>, %b: memref<5x3xf64>) {
  linalg.generic {indexing_maps = [#both, affine_map<(i, j) -> (j, i)>], iterator_types = ["parallel", "parallel"]}
      ins(%a : memref<3x5xf64>) outs(%b : memref<5x3xf64>) {
  ^bb0(%x: f64, %old: f64):
    linalg.yield %x : f64
  }
  return
}

// The reduction comes first in the op, but goes inside.
// CHECK-LABEL: func.func @short_columns
// CHECK:         scf.parallel
// CHECK-NEXT:      memref.load %arg1
// CHECK:           scf.for {{.*}} iter_args
func.func @short_columns(%a: memref<3x5xi32>, %b: memref<5xi32>) {
  linalg.generic {indexing_maps = [#both, #columns], iterator_types = ["reduction", "parallel"]}
      ins(%a : memref<3x5xi32>) outs(%b : memref<5xi32>) {
  ^bb0(%x: i32, %old: i32):
    %0 = arith.subi %old, %x : i32
    linalg.yield %0 : i32
  }
  return
}

// CHECK-LABEL: func.func @long_columns
// CHECK:         scf.if
// CHECK:           memref.alloc
// CHECK:           scf.parallel (%[[PART:.*]], %{{.*}}) =
// CHECK:             scf.for %{{.*}} = %[[PART]]
// CHECK:           sparse_opt.group = 32
// CHECK:           memref.dealloc
func.func @long_columns(%a: memref<300x2xi32>, %b: memref<2xi32>) {
  linalg.generic {indexing_maps = [#both, #columns], iterator_types = ["reduction", "parallel"]}
      ins(%a : memref<300x2xi32>) outs(%b : memref<2xi32>) {
  ^bb0(%x: i32, %old: i32):
    %0 = arith.minsi %old, %x : i32
    linalg.yield %0 : i32
  }
  return
}

// CHECK-LABEL: func.func @long_rows
// CHECK:         scf.parallel (%{{.*}}, %[[PART:.*]]) =
// CHECK:           scf.for %{{.*}} = %[[PART]]
// CHECK:         } else {
// CHECK:           scf.reduce(
// CHECK:         sparse_opt.group = 8
func.func @long_rows(%a: memref<2x300xi32>, %b: memref<2xi32>) {
  linalg.generic {indexing_maps = [#both, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%a : memref<2x300xi32>) outs(%b : memref<2xi32>) {
  ^bb0(%x: i32, %old: i32):
    %0 = arith.addi %old, %x : i32
    linalg.yield %0 : i32
  }
  return
}

// CHECK-LABEL: func.func @total
// CHECK:         scf.parallel (%{{.*}}, %{{.*}}) = {{.*}} init
// CHECK:           scf.reduce(
func.func @total(%a: memref<?x?xi64>, %b: memref<i64>) {
  linalg.generic {indexing_maps = [#both, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%a : memref<?x?xi64>) outs(%b : memref<i64>) {
  ^bb0(%x: i64, %old: i64):
    %0 = arith.muli %old, %x : i64
    linalg.yield %0 : i64
  }
  return
}

// Its terms have to come in order.
// CHECK-LABEL: func.func @alternating
// CHECK-NOT:     scf.reduce(
// CHECK:         return
func.func @alternating(%a: memref<2x40xi32>, %b: memref<2xi32>) {
  linalg.generic {indexing_maps = [#both, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%a : memref<2x40xi32>) outs(%b : memref<2xi32>) {
  ^bb0(%x: i32, %old: i32):
    %0 = arith.subi %x, %old : i32
    linalg.yield %0 : i32
  }
  return
}

// CHECK-LABEL: func.func @window
// CHECK:         scf.parallel
// CHECK:           scf.for {{.*}} iter_args
func.func @window(%image: memref<9xi32>, %filter: memref<3xi32>, %out: memref<7xi32>) {
  linalg.conv_1d ins(%image, %filter : memref<9xi32>, memref<3xi32>) outs(%out : memref<7xi32>)
  return
}
