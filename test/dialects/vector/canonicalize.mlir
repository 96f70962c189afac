// RUN: sparse-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @full_mask
// CHECK-NEXT: %[[V:.*]] = vector.load
// CHECK-NEXT: vector.store %[[V]]
// CHECK-NEXT: return
func.func @full_mask(%m: memref<?xf32>, %i: index, %others: vector<4xf32>) {
  %many = arith.constant 9 : index
  %mask = vector.create_mask %many : vector<4xi1>
  %v = vector.maskedload %m[%i], %mask, %others : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i], %mask, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>
  return
}

// CHECK-LABEL: @empty_mask
// CHECK-NEXT: return %arg3
func.func @empty_mask(%m: memref<?xf32>, %i: index, %lanes: vector<4xi32>, %others: vector<4xf32>) -> vector<4xf32> {
  %none = arith.constant -2 : index
  %mask = vector.create_mask %none : vector<4xi1>
  %v = vector.gather %m[%i] [%lanes], %mask, %others : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%i] [%lanes], %mask, %v : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  return %v : vector<4xf32>
}

// CHECK-LABEL: @consecutive_lanes
// CHECK-NEXT: vector.constant_mask [3]
// CHECK-NEXT: vector.maskedload
func.func @consecutive_lanes(%m: memref<?xf32>, %i: index, %others: vector<4xf32>) -> vector<4xf32> {
  %three = arith.constant 3 : index
  %mask = vector.create_mask %three : vector<4xi1>
  %lanes = vector.step : vector<4xindex>
  %v = vector.gather %m[%i] [%lanes], %mask, %others : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  return %v : vector<4xf32>
}

// CHECK-LABEL: @constants
// CHECK-DAG: arith.constant dense<{{\[\[}}5, 5], [7, 5]]> : vector<2x2xi32>
// CHECK-DAG: arith.constant dense<[7, 5]> : vector<2xi32>
// CHECK-NEXT: return
func.func @constants() -> (vector<2x2xi32>, vector<2xi32>) {
  %five = arith.constant 5 : i32
  %seven = arith.constant 7 : i32
  %one = arith.constant 1 : index
  %fives = vector.broadcast %five : i32 to vector<4xi32>
  %square = vector.shape_cast %fives : vector<4xi32> to vector<2x2xi32>
  %changed = vector.insert %seven, %square [%one, 0] : i32 into vector<2x2xi32>
  %row = vector.extract %changed[1] : vector<2xi32> from vector<2x2xi32>
  return %changed, %row : vector<2x2xi32>, vector<2xi32>
}

// CHECK-LABEL: @known_elements
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %arg1, %arg0
// CHECK-NEXT: return %arg0, %arg1, %[[SUM]]
func.func @known_elements(%x: f32, %y: f32, %v: vector<4xf32>) -> (f32, f32, f32) {
  %first = vector.insert %x, %v [1] : f32 into vector<4xf32>
  %second = vector.insert %y, %first [2] : f32 into vector<4xf32>
  %0 = vector.extract %second[1] : f32 from vector<4xf32>
  %splat = vector.broadcast %y : f32 to vector<1xf32>
  %1 = vector.extract %splat[0] : f32 from vector<1xf32>
  %2 = vector.reduction <add>, %splat, %x : vector<1xf32> into f32
  return %0, %1, %2 : f32, f32, f32
}

// CHECK-LABEL: @transfers
// CHECK: vector.transfer_read %arg0{{.*}} {in_bounds = [true, false]} : memref<4x4xf32>
// CHECK: vector.transfer_read %arg1{{.*}} {in_bounds = [true]} : tensor<8xf32>
// CHECK: return %{{.*}}, %{{.*}}, %arg3
func.func @transfers(%m: memref<4x4xf32>, %t: tensor<8xf32>, %pad: f32, %v: vector<4xf32>) -> (vector<2x4xf32>, vector<4xf32>, vector<4xf32>) {
  %one = arith.constant 1 : index
  %any = memref.cast %m : memref<4x4xf32> to memref<?x?xf32>
  %0 = vector.transfer_read %any[%one, %one], %pad : memref<?x?xf32>, vector<2x4xf32>
  %some = tensor.cast %t : tensor<8xf32> to tensor<?xf32>
  %1 = vector.transfer_read %some[%one], %pad : tensor<?xf32>, vector<4xf32>
  %written = vector.transfer_write %v, %t[%one] : vector<4xf32>, tensor<8xf32>
  %2 = vector.transfer_read %written[%one], %pad : tensor<8xf32>, vector<4xf32>
  return %0, %1, %2 : vector<2x4xf32>, vector<4xf32>, vector<4xf32>
}

// CHECK-LABEL: @members
// CHECK-NEXT: %[[NULL:.*]] = llvm.mlir.zero
// CHECK-NEXT: return %arg0, %[[NULL]], %[[NULL]]
func.func @members(%x: i64, %y: i64) -> (i64, !llvm.ptr, !llvm.ptr) {
  %0 = llvm.mlir.poison : !llvm.struct<(i64, array<2 x i64>)>
  %1 = llvm.insertvalue %x, %0[1, 0] : !llvm.struct<(i64, array<2 x i64>)>
  %2 = llvm.insertvalue %y, %1[1, 1] : !llvm.struct<(i64, array<2 x i64>)>
  %3 = llvm.extractvalue %2[1, 0] : !llvm.struct<(i64, array<2 x i64>)>
  %null = llvm.mlir.zero : !llvm.ptr
  %again = llvm.mlir.zero : !llvm.ptr
  return %3, %null, %again : i64, !llvm.ptr, !llvm.ptr
}
