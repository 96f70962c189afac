// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification | FileCheck %s

#Vec = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
#Narrow = #sparse_tensor.encoding<{map = (i) -> (i : compressed), posWidth = 16, crdWidth = 8}>
#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#Loose = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : loose_compressed)}>
#Batched = #sparse_tensor.encoding<{map = (i, j) -> (i : batch, j : compressed)}>
#COO = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed(nonunique), j : singleton)}>
#TwoOfFour = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])}>
#Odd = #sparse_tensor.encoding<{map = (i : #sparse_tensor<slice(1, 4, 2)>) -> (i : compressed)}>
#id = affine_map<(i) -> (i)>
#unary = {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
#binary = {indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}
#total = {indexing_maps = [#id, affine_map<(i) -> ()>], iterator_types = ["reduction"]}

// CHECK-LABEL: @row_sums_are_carried
// CHECK:       scf.for %[[I:.*]] = %c0 to %c8
// CHECK-NEXT:    %[[Y:.*]] = memref.load %{{.*}}[%[[I]]] : memref<8xf32>
// CHECK:         %[[SUM:.*]] = scf.for {{.*}} iter_args(%{{.*}} = %[[Y]])
// CHECK:         } {"Emitted from" = "linalg.generic"}
// CHECK-NEXT:    memref.store %[[SUM]], %{{.*}}[%[[I]]]
func.func @row_sums_are_carried(%a: tensor<8x8xf32, #CSR>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.matvec ins(%a, %x : tensor<8x8xf32, #CSR>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @loose_rows_have_two_positions
// CHECK:       scf.for %[[I:.*]] = %c0
// CHECK:         arith.muli %[[I]], %c2
func.func @loose_rows_have_two_positions(%a: tensor<8x8xf32, #Loose>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.matvec ins(%a, %x : tensor<8x8xf32, #Loose>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @batches_subscript_the_buffers
// CHECK:       scf.for %[[B:.*]] = %c0
// CHECK:         memref.load %{{.*}}[%[[B]], %c0] : memref<8x?xindex>
// CHECK:           memref.load %{{.*}}[%[[B]], %{{.*}}] : memref<8x?xf32>
func.func @batches_subscript_the_buffers(%a: tensor<8x8xf32, #Batched>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.matvec ins(%a, %x : tensor<8x8xf32, #Batched>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @coo_goes_by_segments
// CHECK:       %[[END:.*]] = scf.while
// CHECK:       scf.while (%[[FIRST:.*]] = %{{.*}}, %[[LAST:.*]] = %[[END]])
// CHECK:         scf.for %{{.*}} = %[[FIRST]] to %[[LAST]] step
func.func @coo_goes_by_segments(%a: tensor<8x8xf32, #COO>, %x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.matvec ins(%a, %x : tensor<8x8xf32, #COO>, tensor<8xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @groups_have_two_entries
// CHECK:       %[[END:.*]] = arith.addi %{{.*}}, %c2
// CHECK-NEXT:  scf.for %{{.*}} to %[[END]] step
func.func @groups_have_two_entries(%a: tensor<8x16xf32, #TwoOfFour>, %x: tensor<16xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.matvec ins(%a, %x : tensor<8x16xf32, #TwoOfFour>, tensor<16xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @union
// CHECK:       arith.extui %{{.*}} : i16 to i64
// CHECK:       scf.while
// CHECK:         arith.subf
// CHECK:         tensor.insert
// CHECK:         arith.negf
// CHECK:       scf.for
// CHECK:       scf.for
// CHECK:       sparse_tensor.load %{{.*}} hasInserts
func.func @union(%a: tensor<8xf32, #Vec>, %b: tensor<8xf32, #Narrow>) -> tensor<8xf32, #Vec> {
  %new = tensor.empty() : tensor<8xf32, #Vec>
  %0 = linalg.sub ins(%a, %b : tensor<8xf32, #Vec>, tensor<8xf32, #Narrow>) outs(%new : tensor<8xf32, #Vec>) -> tensor<8xf32, #Vec>
  return %0 : tensor<8xf32, #Vec>
}

// CHECK-LABEL: @every_index
// CHECK:       %[[STOPPED:.*]]:2 = scf.while
// CHECK:       scf.for %{{.*}} = %[[STOPPED]]#1 to %c8
func.func @every_index(%a: tensor<8xf32, #Vec>, %b: tensor<8xf32>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.add ins(%a, %b : tensor<8xf32, #Vec>, tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @workspace
// CHECK:       scf.for %[[I:.*]] = %c0
// CHECK:         sparse_tensor.expand
// CHECK:         sparse_tensor.compress {{.*}} into %{{.*}}[%[[I]]]
func.func @workspace(%a: tensor<8x8xf32, #CSR>) -> tensor<8x8xf32, #CSR> {
  %new = tensor.empty() : tensor<8x8xf32, #CSR>
  %0 = linalg.matmul ins(%a, %a : tensor<8x8xf32, #CSR>, tensor<8x8xf32, #CSR>) outs(%new : tensor<8x8xf32, #CSR>) -> tensor<8x8xf32, #CSR>
  return %0 : tensor<8x8xf32, #CSR>
}

// CHECK-LABEL: @in_place
// CHECK:       %[[VALUES:.*]] = sparse_tensor.values
// CHECK:         memref.store %{{.*}}, %[[VALUES]]
// CHECK:       sparse_tensor.load %arg0 :
func.func @in_place(%x: tensor<8xf32, #Vec>, %scale: f32) -> tensor<8xf32, #Vec> {
  %0 = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%x : tensor<8xf32, #Vec>) {
  ^bb0(%old: f32):
    %1 = arith.mulf %old, %scale : f32
    linalg.yield %1 : f32
  } -> tensor<8xf32, #Vec>
  return %0 : tensor<8xf32, #Vec>
}

// CHECK-LABEL: @slice
// CHECK:       arith.divui %{{.*}}, %c2
// CHECK:       arith.cmpi ult, %{{.*}}, %c4
func.func @slice(%a: tensor<4xf32, #Odd>, %b: tensor<4xf32>, %x: tensor<f32>) -> tensor<f32> {
  %0 = linalg.dot ins(%a, %b : tensor<4xf32, #Odd>, tensor<4xf32>) outs(%x : tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @padding_is_not_copied
// CHECK-NOT:   tensor.pad
// CHECK:       arith.addi %{{.*}}, %c3
func.func @padding_is_not_copied(%a: tensor<4xf32, #Vec>, %b: tensor<8xf32>, %x: tensor<f32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %wide = tensor.pad %a low[3] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<4xf32, #Vec> to tensor<8xf32, #Vec>
  %0 = linalg.dot ins(%wide, %b : tensor<8xf32, #Vec>, tensor<8xf32>) outs(%x : tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @window
// CHECK:       memref.alloca(%c1) : memref<?x3xindex>
// CHECK:       arith.maxui
// CHECK:       arith.cmpi ult, %{{.*}}, %c6
func.func @window(%a: tensor<8xf32, #Vec>, %taps: tensor<3xf32>, %x: tensor<6xf32>) -> tensor<6xf32> {
  %0 = linalg.conv_1d ins(%a, %taps : tensor<8xf32, #Vec>, tensor<3xf32>) outs(%x : tensor<6xf32>) -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

// CHECK-LABEL: @binary_regions
// CHECK:       scf.while
// CHECK:         arith.maximumf
// CHECK:         math.exp
// CHECK:       scf.for
// CHECK:         math.exp
// CHECK-NOT:   scf.for
// CHECK:       return
func.func @binary_regions(%a: tensor<8xf32, #Vec>, %b: tensor<8xf32, #Vec>) -> tensor<8xf32, #Vec> {
  %new = tensor.empty() : tensor<8xf32, #Vec>
  %0 = linalg.generic #binary ins(%a, %b : tensor<8xf32, #Vec>, tensor<8xf32, #Vec>) outs(%new : tensor<8xf32, #Vec>) {
  ^bb0(%p: f32, %q: f32, %old: f32):
    %1 = sparse_tensor.binary %p, %q : f32, f32 to f32
      overlap = {
      ^bb0(%l: f32, %r: f32):
        %2 = arith.maximumf %l, %r : f32
        sparse_tensor.yield %2 : f32
      } left = {} right = {
      ^bb0(%r: f32):
        %2 = math.exp %r : f32
        sparse_tensor.yield %2 : f32
      }
    linalg.yield %1 : f32
  } -> tensor<8xf32, #Vec>
  return %0 : tensor<8xf32, #Vec>
}

// CHECK-LABEL: @complement
// CHECK:       scf.if
// CHECK-NEXT:    scf.yield
// CHECK:         tensor.insert %arg1
func.func @complement(%a: tensor<8xf32, #Vec>, %mark: f32) -> tensor<8xf32, #Vec> {
  %new = tensor.empty() : tensor<8xf32, #Vec>
  %0 = linalg.generic #unary ins(%a : tensor<8xf32, #Vec>) outs(%new : tensor<8xf32, #Vec>) {
  ^bb0(%p: f32, %old: f32):
    %1 = sparse_tensor.unary %p : f32 to f32 present = {} absent = { sparse_tensor.yield %mark : f32 }
    linalg.yield %1 : f32
  } -> tensor<8xf32, #Vec>
  return %0 : tensor<8xf32, #Vec>
}

// CHECK-LABEL: @select
// CHECK:       %[[KEEP:.*]] = arith.cmpf ogt
// CHECK-NEXT:  scf.if %[[KEEP]]
// CHECK-NEXT:    tensor.insert
func.func @select(%a: tensor<8xf32, #Vec>, %least: f32) -> tensor<8xf32, #Vec> {
  %new = tensor.empty() : tensor<8xf32, #Vec>
  %0 = linalg.generic #unary ins(%a : tensor<8xf32, #Vec>) outs(%new : tensor<8xf32, #Vec>) {
  ^bb0(%p: f32, %old: f32):
    %1 = sparse_tensor.select %p : f32 {
    ^bb0(%v: f32):
      %2 = arith.cmpf ogt, %v, %least : f32
      sparse_tensor.yield %2 : i1
    }
    linalg.yield %1 : f32
  } -> tensor<8xf32, #Vec>
  return %0 : tensor<8xf32, #Vec>
}
