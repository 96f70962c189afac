// RUN: sparse-opt %s --sparse-reinterpret-map | FileCheck %s --check-prefixes=CHECK,KERNEL,REST
// RUN: sparse-opt %s --sparse-reinterpret-map=scope=only-generic | FileCheck %s --check-prefixes=CHECK,KERNEL,NOREST
// RUN: sparse-opt %s --sparse-reinterpret-map=scope=except-generic | FileCheck %s --check-prefixes=CHECK,NOKERNEL,REST

#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#Block = #sparse_tensor.encoding<{ map = (i) -> (i floordiv 3 : compressed, i mod 3 : dense) }>
#same = affine_map<(i, j) -> (i, j)>
!csc = tensor<2x5xf32, #CSC>
!blocks = tensor<?xf32, #Block>

// CHECK-LABEL:   func @kernel
// KERNEL-NEXT:   %[[IN:.+]] = sparse_tensor.reinterpret_map %arg0 {{.*}} to tensor<5x2xf32,
// KERNEL-NEXT:   %[[OUT:.+]] = sparse_tensor.reinterpret_map %arg1
// KERNEL-NEXT:   linalg.generic {{.*}} ins(%[[IN]] : {{.*}} outs(%[[OUT]] : {{.*}} {sorted = true}
// KERNEL:        sparse_tensor.reinterpret_map {{.*}} to tensor<2x5xf32,
// NOKERNEL-NEXT: linalg.generic {{.*}} outs(%arg1 : tensor<2x5xf32, #sparse>) {
func.func @kernel(%a: !csc, %out: !csc) -> !csc {
  %0 = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a : !csc) outs(%out : !csc) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  } -> !csc
  return %0 : !csc
}

// CHECK-LABEL: func @empty
// REST:        %[[LAST:.+]] = arith.subi %arg0, %c1
// REST-NEXT:   %[[CRD:.+]]:2 = sparse_tensor.crd_translate dim_to_lvl[%[[LAST]]]
// REST-NEXT:   %[[BLOCKS:.+]] = arith.addi %[[CRD]]#0, %c1
// REST-NEXT:   tensor.empty(%[[BLOCKS]]) : tensor<?x3xf32,
// NOREST-NEXT: tensor.empty(%arg0) : tensor<?xf32,
func.func @empty(%n: index) -> !blocks {
  %0 = tensor.empty(%n) : !blocks
  return %0 : !blocks
}

// CHECK-LABEL: func @copy_and_hint
// REST-NEXT:   %[[SOURCE:.+]] = sparse_tensor.reinterpret_map %arg0
// REST-NEXT:   bufferization.alloc_tensor() copy(%[[SOURCE]]) : tensor<5x2xf32,
// REST:        bufferization.alloc_tensor() size_hint=%arg1 : tensor<5x2xf32,
// NOREST-NOT:  reinterpret_map
func.func @copy_and_hint(%a: !csc, %n: index) -> (!csc, !csc) {
  %0 = bufferization.alloc_tensor() copy(%a) : !csc
  %1 = bufferization.alloc_tensor() size_hint=%n : !csc
  return %0, %1 : !csc, !csc
}

// CHECK-LABEL: func @foreach_and_insert
// REST:        ^bb0(%[[J:.+]]: index, %[[I:.+]]: index, %[[V:.+]]: f32, %{{.+}}: index, %[[OUT:.+]]: tensor<5x2xf32,
// REST-NEXT:   %[[NEXT:.+]] = tensor.insert %[[V]] into %[[OUT]][%[[J]], %[[I]]]
// REST-NEXT:   sparse_tensor.yield %[[I]], %[[NEXT]]
// NOREST-NOT:  reinterpret_map
func.func @foreach_and_insert(%a: !csc, %out: !csc, %n: index) -> (index, !csc) {
  %0:2 = sparse_tensor.foreach in %a init(%n, %out) : !csc, index, !csc -> index, !csc do {
  ^bb0(%i: index, %j: index, %v: f32, %row: index, %so_far: !csc):
    %next = tensor.insert %v into %so_far[%i, %j] : !csc
    sparse_tensor.yield %i, %next : index, !csc
  }
  return %0#0, %0#1 : index, !csc
}

// CHECK-LABEL: func @arrays
// REST-NEXT:   %[[T:.+]] = sparse_tensor.assemble {{.*}} to tensor<5x2xf32,
// REST-NEXT:   sparse_tensor.disassemble %[[T]] : tensor<5x2xf32,
// NOREST-NEXT: sparse_tensor.assemble {{.*}} to tensor<2x5xf32,
// NOREST-NEXT: sparse_tensor.disassemble %0 : tensor<2x5xf32,
func.func @arrays(%p: tensor<?xindex>, %v: tensor<?xf32>) -> index {
  %0 = sparse_tensor.assemble (%p, %p), %v : (tensor<?xindex>, tensor<?xindex>), tensor<?xf32> to !csc
  %1:6 = sparse_tensor.disassemble %0 : !csc
    out_lvls(%p, %p : tensor<?xindex>, tensor<?xindex>) out_vals(%v : tensor<?xf32>)
    -> (tensor<?xindex>, tensor<?xindex>), tensor<?xf32>, (index, index), index
  return %1#5 : index
}
