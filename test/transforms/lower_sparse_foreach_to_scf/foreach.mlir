// RUN: sparse-opt %s --lower-sparse-foreach-to-scf | FileCheck %s

#CSC = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>
#Blocks = #sparse_tensor.encoding<{map = (i) -> (i floordiv 2 : compressed, i mod 2 : dense)}>
#Bag = #sparse_tensor.encoding<{map = (i) -> (i : compressed(nonunique))}>
#Tail = #sparse_tensor.encoding<{map = (i : #sparse_tensor<slice(3, 4, 1)>) -> (i : compressed)}>

func.func private @visit(index, index, f32)

// CHECK-LABEL: @coordinates_are_dimensions
// CHECK:       scf.for %[[J:.*]] = %c0 to %c3
// CHECK:         scf.for %[[P:.*]] = %{{.*}} to
// CHECK-NEXT:      %[[I:.*]] = memref.load %{{.*}}[%[[P]]] : memref<?xindex>
// CHECK:           call @visit(%[[I]], %[[J]], %
// CHECK-NEXT:    } {"Emitted from" = "sparse_tensor.foreach"}
func.func @coordinates_are_dimensions(%a: tensor<2x3xf32, #CSC>) {
  sparse_tensor.foreach in %a : tensor<2x3xf32, #CSC> do {
  ^bb0(%i: index, %j: index, %v: f32):
    func.call @visit(%i, %j, %v) : (index, index, f32) -> ()
  }
  return
}

// CHECK-LABEL: @blocks
// CHECK:       %[[I:.*]] = affine.apply
// CHECK-NEXT:  call @visit(%[[I]], %[[I]], %
func.func @blocks(%a: tensor<8xf32, #Blocks>) {
  sparse_tensor.foreach in %a : tensor<8xf32, #Blocks> do {
  ^bb0(%i: index, %v: f32):
    func.call @visit(%i, %i, %v) : (index, index, f32) -> ()
  }
  return
}

// CHECK-LABEL: @dense_in_order
// CHECK:       scf.for %[[J:.*]] = %c0 to %c3
// CHECK-NEXT:    scf.for %[[I:.*]] = %c0 to %c2
// CHECK-NEXT:      memref.load %{{.*}}[%[[I]], %[[J]]]
func.func @dense_in_order(%a: tensor<2x3xf32>) {
  sparse_tensor.foreach in %a {order = affine_map<(i, j) -> (j, i)>} : tensor<2x3xf32> do {
  ^bb0(%i: index, %j: index, %v: f32):
    func.call @visit(%i, %j, %v) : (index, index, f32) -> ()
  }
  return
}

// CHECK-LABEL: @constant_is_unrolled
// CHECK-NOT:   scf.for
// CHECK:       call @visit(%c1, %c0, %
// CHECK-NEXT:  call @visit(%c0, %c2, %
func.func @constant_is_unrolled() {
  %a = arith.constant sparse<[[0, 2], [1, 0]], [5.0, 6.0]> : tensor<2x3xf32>
  sparse_tensor.foreach in %a {order = affine_map<(i, j) -> (j, i)>} : tensor<2x3xf32> do {
  ^bb0(%i: index, %j: index, %v: f32):
    func.call @visit(%i, %j, %v) : (index, index, f32) -> ()
  }
  return
}

// CHECK-LABEL: @repeated_coordinates_all_count
// CHECK-NOT:   scf.while
// CHECK:       %[[LAST:.*]] = scf.for {{.*}} iter_args(%{{.*}} = %arg1)
// CHECK-NEXT:    %[[V:.*]] = memref.load
// CHECK-NEXT:    scf.yield %[[V]]
// CHECK:       return %[[LAST]]
func.func @repeated_coordinates_all_count(%a: tensor<8xf32, #Bag>, %none: f32) -> f32 {
  %0 = sparse_tensor.foreach in %a init(%none) : tensor<8xf32, #Bag>, f32 -> f32 do {
  ^bb0(%i: index, %v: f32, %last: f32):
    sparse_tensor.yield %v : f32
  }
  return %0 : f32
}

// The search for the first entry goes on through those before the offset.
// CHECK-LABEL: @slice
// CHECK:       scf.while
// CHECK:         %[[INSIDE:.*]] = arith.cmpi ult, %{{.*}}, %c4
// CHECK-NEXT:    %[[BEFORE:.*]] = arith.cmpi ult, %{{.*}}, %c3
// CHECK-NEXT:    arith.ori %[[INSIDE]], %[[BEFORE]]
func.func @slice(%a: tensor<4xf32, #Tail>) {
  sparse_tensor.foreach in %a : tensor<4xf32, #Tail> do {
  ^bb0(%i: index, %v: f32):
    func.call @visit(%i, %i, %v) : (index, index, f32) -> ()
  }
  return
}
