// RUN: sparse-opt %s --sparse-tensor-codegen | FileCheck %s

#Vector = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
#Narrow = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), crdWidth = 8 }>
#SoA = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton(soa)) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#Unordered = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered)) }>

// CHECK-LABEL: func.func @select_and_branch(
// CHECK-COUNT-4: arith.select %arg0
// CHECK: cf.br ^bb1({{.*}} : memref<?xindex>, memref<?xindex>, memref<?xf32>, !sparse_tensor.storage_specifier
func.func @select_and_branch(%c: i1, %a: tensor<8xf32, #Vector>, %b: tensor<8xf32, #Vector>) -> tensor<8xf32, #Vector> {
  %chosen = arith.select %c, %a, %b : tensor<8xf32, #Vector>
  cf.br ^next(%chosen : tensor<8xf32, #Vector>)
^next(%t: tensor<8xf32, #Vector>):
  return %t : tensor<8xf32, #Vector>
}

// CHECK-LABEL: func.func @size_of_any_level(
// CHECK: arith.cmpi eq, %arg4, %c1
// CHECK: arith.select
func.func @size_of_any_level(%t: tensor<?x?xf32, #COO>, %level: index) -> index {
  %size = sparse_tensor.lvl %t, %level : tensor<?x?xf32, #COO>
  return %size : index
}

// CHECK-LABEL: func.func @disassemble_soa(
// CHECK: pos_mem_sz at 0
// CHECK: crd_mem_sz at 0
// CHECK: crd_mem_sz at 1
// CHECK: val_mem_sz
func.func @disassemble_soa(%t: tensor<4x4xf32, #SoA>, %p: tensor<2xindex>, %i: tensor<6xindex>, %j: tensor<6xindex>, %v: tensor<6xf32>) -> index {
  %r:8 = sparse_tensor.disassemble %t : tensor<4x4xf32, #SoA>
    out_lvls(%p, %i, %j : tensor<2xindex>, tensor<6xindex>, tensor<6xindex>) out_vals(%v : tensor<6xf32>)
    -> (tensor<2xindex>, tensor<6xindex>, tensor<6xindex>), tensor<6xf32>, (index, index, index), index
  return %r#7 : index
}

// CHECK-LABEL: func.func @narrow_a_mask(
// CHECK: cf.assert %{{.*}}, "the coordinates of level 0 do not fit crdWidth = 8"
// CHECK: arith.uitofp %{{.*}} : i1 to f32
func.func @narrow_a_mask(%t: tensor<?xi1, #Vector>) -> tensor<?xf32, #Narrow> {
  %r = sparse_tensor.convert %t : tensor<?xi1, #Vector> to tensor<?xf32, #Narrow>
  return %r : tensor<?xf32, #Narrow>
}

// CHECK-LABEL: func.func @read_a_mask(
// CHECK: call @getSparseTensorReaderReadToBuffers0F64(
// CHECK: arith.cmpf une
func.func @read_a_mask(%path: !llvm.ptr) -> tensor<4x4xi1, #COO> {
  %t = sparse_tensor.new %path : !llvm.ptr to tensor<4x4xi1, #COO>
  return %t : tensor<4x4xi1, #COO>
}

// CHECK-LABEL: func.func @sort_what_is_read_again(
// CHECK-COUNT-3: memref.copy
// CHECK: sparse_tensor.sort heap_sort %{{.*}}, %alloc
func.func @sort_what_is_read_again(%t: tensor<4x4xf32, #Unordered>) -> (tensor<4x4xf32, #Unordered>, tensor<4x4xf32, #COO>) {
  %sorted = sparse_tensor.reorder_coo heap_sort %t : tensor<4x4xf32, #Unordered> to tensor<4x4xf32, #COO>
  return %t, %sorted : tensor<4x4xf32, #Unordered>, tensor<4x4xf32, #COO>
}

// CHECK-LABEL: func.func @free(
// CHECK-NOT: memref.dealloc
func.func @free(%t: tensor<8xf32, #Vector>) {
  bufferization.dealloc_tensor %t : tensor<8xf32, #Vector>
  return
}

// CHECK-LABEL: func.func @assemble_and_free(
func.func @assemble_and_free(%p: tensor<2xindex>, %c: tensor<3xindex>, %v: tensor<3xf32>) {
  %t = sparse_tensor.assemble (%p, %c), %v : (tensor<2xindex>, tensor<3xindex>), tensor<3xf32> to tensor<8xf32, #Vector>
  call @free(%t) : (tensor<8xf32, #Vector>) -> ()
  return
}

// CHECK-LABEL: func.func @workspace_in_a_loop(
// CHECK: scf.for
// CHECK: %[[FILLED:.*]] = memref.alloc(%{{.*}}) : memref<?xi1>
// CHECK: scf.yield
// CHECK: memref.dealloc %[[FILLED]]
// CHECK: scf.yield
func.func @workspace_in_a_loop(%n: index, %start: tensor<8xf32, #Vector>) -> tensor<8xf32, #Vector> {
  %r = scf.for %i = %n to %n step %n iter_args(%t = %start) -> tensor<8xf32, #Vector> {
    %values, %filled, %added, %count = sparse_tensor.expand %t
      : tensor<8xf32, #Vector> to memref<?xf32>, memref<?xi1>, memref<?xindex>
    %u = sparse_tensor.compress %values, %filled, %added, %count into %t[]
      : memref<?xf32>, memref<?xi1>, memref<?xindex>, tensor<8xf32, #Vector>
    scf.yield %u : tensor<8xf32, #Vector>
  }
  return %r : tensor<8xf32, #Vector>
}
