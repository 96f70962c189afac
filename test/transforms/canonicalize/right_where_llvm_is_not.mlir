// RUN: sparse-opt %s --canonicalize --verify-semantics | FileCheck %s

// CHECK-LABEL: func.func @sign_of_difference
// CHECK: index.sub
func.func @sign_of_difference(%a: index, %b: index) -> i1 {
  %zero = index.constant 0
  %difference = index.sub %a, %b
  %positive = index.cmp ugt(%difference, %zero)
  return %positive : i1
}

// CHECK-LABEL: func.func @no_dimension_reduced
// CHECK-NEXT: arith.addi %arg1, %arg0
func.func @no_dimension_reduced(%v: vector<3xi32>, %start: vector<3xi32>) -> vector<3xi32> {
  %r = vector.multi_reduction <add>, %v, %start [] : vector<3xi32> to vector<3xi32>
  return %r : vector<3xi32>
}

// CHECK-LABEL: func.func @lanes_masked_off
// CHECK: arith.select %{{.*}}, %{{.*}}, %arg1
func.func @lanes_masked_off(%v: vector<3x1xi32>, %start: vector<3xi32>, %mask: vector<3x1xi1>) -> vector<3xi32> {
  %r = vector.mask %mask { vector.multi_reduction <add>, %v, %start [1] : vector<3x1xi32> to vector<3xi32> } : vector<3x1xi1> -> vector<3xi32>
  return %r : vector<3xi32>
}

// CHECK-LABEL: func.func @one_lane_for_each_vscale
// CHECK-NEXT: vector.reduction
func.func @one_lane_for_each_vscale(%v: vector<[1]xi32>) -> i32 {
  %r = vector.reduction <add>, %v : vector<[1]xi32> into i32
  return %r : i32
}

// CHECK-LABEL: func.func @repeated_in_another_order
// CHECK: vector.shape_cast
func.func @repeated_in_another_order(%v: vector<2x1xi32>) -> vector<2x2x2xi32> {
  %wide = vector.broadcast %v : vector<2x1xi32> to vector<2x4xi32>
  %cube = vector.shape_cast %wide : vector<2x4xi32> to vector<2x2x2xi32>
  return %cube : vector<2x2x2xi32>
}

// CHECK-LABEL: func.func @largest_product_plus_value
// CHECK: arith.addi
func.func @largest_product_plus_value(%a: vector<3xi32>, %b: vector<3xi32>, %c: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %most = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"], kind = #vector.kind<maxsi>} %a, %b, %zero : vector<3xi32>, vector<3xi32> into i32
  %sum = arith.addi %most, %c : i32
  return %sum : i32
}

// CHECK-LABEL: func.func @padded_and_strided
// CHECK: tensor.pad
func.func @padded_and_strided(%t: tensor<2xf32>, %x: f32) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<8xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  %padded = tensor.pad %t low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<2xf32> to tensor<3xf32>
  %r = tensor.insert_slice %padded into %filled[0] [3] [2] : tensor<3xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func.func @loop_that_grows
// CHECK: scf.for {{.*}} -> (tensor<?xf32>)
func.func @loop_that_grows(%t: tensor<2xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %any = tensor.cast %t : tensor<2xf32> to tensor<?xf32>
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %any) -> tensor<?xf32> {
    %twice = tensor.concat dim(0) %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %twice : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func.func @clone_that_is_written
// CHECK: bufferization.clone
func.func @clone_that_is_written(%m: memref<f32>, %x: f32) {
  %copy = bufferization.clone %m : memref<f32> to memref<f32>
  memref.store %x, %copy[] : memref<f32>
  memref.dealloc %copy : memref<f32>
  return
}
