// RUN: sparse-opt %s --sparse-buffer-rewrite | FileCheck %s
// RUN: sparse-opt %s --sparse-buffer-rewrite=enable-buffer-initialization=true | FileCheck %s --check-prefix=ZEROED

// CHECK-LABEL: func.func @one(
// CHECK: %[[DOUBLED:.*]] = arith.muli %dim, %c2
// CHECK-NEXT: memref.realloc %arg1(%[[DOUBLED]])
// CHECK-NEXT: scf.yield
// CHECK: memref.store %arg2, %{{.*}}[%arg0]

// ZEROED-LABEL: func.func @one(
// ZEROED: memref.realloc
// ZEROED: linalg.fill ins(%cst : f32)
// ZEROED-NEXT: scf.yield
func.func @one(%size: index, %buffer: memref<?xf32>, %v: f32) -> (memref<?xf32>, index) {
  %r:2 = sparse_tensor.push_back %size, %buffer, %v : index, memref<?xf32>, f32
  return %r#0, %r#1 : memref<?xf32>, index
}

// CHECK-LABEL: func.func @many(
// CHECK: scf.while
// CHECK: linalg.fill ins(%arg2 : i8)
func.func @many(%size: index, %buffer: memref<?xi8>, %v: i8, %n: index) -> memref<?xi8> {
  %r:2 = sparse_tensor.push_back %size, %buffer, %v, %n : index, memref<?xi8>, i8, index
  return %r#0 : memref<?xi8>
}

// CHECK-LABEL: func.func @inbounds(
// CHECK-NEXT: memref.store %arg2, %arg1[%arg0]
// CHECK-NEXT: return
func.func @inbounds(%size: index, %buffer: memref<9xf32>, %v: f32) {
  %r:2 = sparse_tensor.push_back inbounds %size, %buffer, %v : index, memref<9xf32>, f32
  return
}

// CHECK-LABEL: func.func @without_room(
// CHECK: %[[ENOUGH:.*]] = arith.maxui
// CHECK-NEXT: memref.realloc %alloc(%[[ENOUGH]])
func.func @without_room(%capacity: index, %size: index, %v: f32) -> memref<?xf32> {
  %buffer = memref.alloc(%capacity) : memref<?xf32>
  %r:2 = sparse_tensor.push_back %size, %buffer, %v : index, memref<?xf32>, f32
  return %r#0 : memref<?xf32>
}

// A product of constants leaves room to double.
// CHECK-LABEL: func.func @sized_by_a_product(
// CHECK: scf.while
func.func @sized_by_a_product(%size: index, %v: i8, %n: index) -> memref<?xi8> {
  %rows = arith.constant 8 : index
  %room = arith.muli %rows, %rows : index
  %buffer = memref.alloc(%room) : memref<?xi8>
  %r:2 = sparse_tensor.push_back %size, %buffer, %v, %n : index, memref<?xi8>, i8, index
  return %r#0 : memref<?xi8>
}
