#distinct = distinct[0]<"a">
#extern = #ml_program.extern : tensor<4xf32>
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
module {
  ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
  ml_program.global private @weights(#extern) : tensor<4xf32>
  ml_program.func @reseed(%arg0: tensor<i64>) -> tensor<4xf32> {
    %seed = ml_program.global_load @seed : tensor<i64>
    ml_program.global_store @seed = %arg0 : tensor<i64>
    %weights = ml_program.global_load_const @weights : tensor<4xf32>
    ml_program.return %weights : tensor<4xf32>
  }
  ml_program.subgraph @ordered() -> !ml_program.token {
    %0 = ml_program.token
    %result, %produceToken = ml_program.global_load_graph @seed ordering(() -> !ml_program.token) : tensor<i64>
    %1 = ml_program.global_store_graph @seed = %result ordering(%0, %produceToken -> !ml_program.token) : tensor<i64>
    ml_program.output %1 : !ml_program.token
  }
  func.func @sizes(%arg0: index, %arg1: i32) -> i1 {
    %idx-3 = index.constant -3
    %true = index.bool.constant true
    %0 = index.ceildivs %arg0, %idx-3
    %1 = index.castu %arg1 : i32 to index
    %2 = index.sizeof
    %3 = affine.linearize_index [%0, %1] by (8, 12) : index
    %4 = affine.linearize_index disjoint [%3, %2] by (64) : index
    %5 = index.cmp ule(%0, %4)
    return %5 : i1
  }
  func.func @tiles(%arg0: tensor<8x6xf32>, %arg1: tensor<2x2x4x?xf32>, %arg2: index, %arg3: f32) {
    %0 = scf.forall (%arg4, %arg5) = (0, 2) to (8, %arg2) step (4, 1) shared_outs(%arg6 = %arg0) -> (tensor<8x6xf32>) {
      %extracted_slice = tensor.extract_slice %arg6[%arg4, %arg5] [4, 1] [1, 1] : tensor<8x6xf32> to tensor<4xf32>
      %1 = linalg.softmax dimension(0) ins(%extracted_slice : tensor<4xf32>) outs(%extracted_slice : tensor<4xf32>) -> tensor<4xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %1 into %arg6[%arg4, %arg5] [4, 1] [1, 1] : tensor<4xf32> into tensor<8x6xf32>
      }
    }
    scf.forall (%arg4) in (%arg2) {
    }
    %pack = linalg.pack %0 padding_value(%arg3 : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [4, %arg2] into %arg1 : tensor<8x6xf32> -> tensor<2x2x4x?xf32>
    %unpack = linalg.unpack %pack inner_dims_pos = [0, 1] inner_tiles = [4, %arg2] into %arg0 : tensor<2x2x4x?xf32> -> tensor<8x6xf32>
    return
  }
  func.func @winograd(%arg0: tensor<7x3x3x2xf32>, %arg1: tensor<4x4x2x7xf32>, %arg2: tensor<1x6x6x2xf32>, %arg3: tensor<4x4x2x2x1x2xf32>, %arg4: tensor<1x4x4x2xf32>) {
    %0 = linalg.winograd_filter_transform fmr(F_2_3) ins(%arg0 : tensor<7x3x3x2xf32>) outs(%arg1 : tensor<4x4x2x7xf32>) -> tensor<4x4x2x7xf32>
    %1 = linalg.winograd_input_transform fmr(F_2_3) ins(%arg2 : tensor<1x6x6x2xf32>) outs(%arg3 : tensor<4x4x2x2x1x2xf32>) -> tensor<4x4x2x2x1x2xf32>
    %2 = linalg.winograd_output_transform fmr(F_2_3) ins(%1 : tensor<4x4x2x2x1x2xf32>) outs(%arg4 : tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    return
  }
  func.func @buffers(%arg0: memref<?x?xf32> {my.order = affine_map<(d0, d1) -> (d1, d0)>}, %arg1: memref<8xf32, 1>, %arg2: memref<1xi32>, %arg3: index) attributes {my.id = #distinct, my.peer = distinct[1]<>} {
    %0 = affine.parallel (%arg4, %arg5) = (max(0, %arg3 - 4), symbol(%arg3)) to (min(%arg3, 9), 8) step (1, 2) reduce ("addf") -> (f32) {
      affine.prefetch %arg0[%arg4 + 1, %arg5], read, locality<2>, data : memref<?x?xf32>
      %2 = affine.vector_load %arg0[%arg4, %arg5] : memref<?x?xf32>, vector<2xf32>
      affine.vector_store %2, %arg1[%arg5] : memref<8xf32, 1>, vector<2xf32>
      %3 = affine.load %arg0[%arg4, %arg5] : memref<?x?xf32>
      affine.yield %3 : f32
    }
    affine.dma_start %arg0[%arg3, 0], %arg1[0], %arg2[0], %arg3 : memref<?x?xf32>, memref<8xf32, 1>, memref<1xi32>
    affine.dma_wait %arg2[0], %arg3 : memref<1xi32>
    memref.dma_start %arg0[%arg3, %arg3], %arg1[%arg3], %arg3, %arg2[%arg3], %arg3, %arg3 : memref<?x?xf32>, memref<8xf32, 1>, memref<1xi32>
    memref.dma_wait %arg2[%arg3], %arg3 : memref<1xi32>
    %1:2 = memref.distinct_objects %arg0, %arg2 : memref<?x?xf32>, memref<1xi32>
    return
  }
  func.func @vectors(%arg0: vector<2x3xf32>, %arg1: vector<3xf32>, %arg2: vector<2xf32>, %arg3: vector<2x3xi1>, %arg4: vector<[6]xf32>, %arg5: memref<?xf32>, %arg6: index, %arg7: f32) {
    %0 = vector.contract {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "reduction"], kind = #vector.kind<add>} %arg0, %arg1, %arg2 : vector<2x3xf32>, vector<3xf32> into vector<2xf32>
    %1 = vector.mask %arg3 { vector.multi_reduction <maxnumf>, %arg0, %arg2 [1] : vector<2x3xf32> to vector<2xf32> } : vector<2x3xi1> -> vector<2xf32>
    %2 = vector.outerproduct %arg2, %arg1, %arg0 {kind = #vector.kind<add>} : vector<2xf32>, vector<3xf32>
    %3 = vector.outerproduct %arg2, %arg7 : vector<2xf32>, f32
    %dest, %accumulated_value = vector.scan <mul>, %arg0, %arg2 {inclusive = true, reduction_dim = 1 : i64} : vector<2x3xf32>, vector<2xf32>
    %4 = vector.interleave %arg1, %arg1 : vector<3xf32> -> vector<6xf32>
    %res1, %res2 = vector.deinterleave %arg4 : vector<[6]xf32> -> vector<[3]xf32>
    %5 = vector.scalable.insert %arg1, %arg4[3] : vector<3xf32> into vector<[6]xf32>
    %6 = vector.scalable.extract %arg4[2] : vector<2xf32> from vector<[6]xf32>
    %7 = vector.transfer_read %arg5[%arg6], %arg7 : memref<?xf32>, vector<8xi8>
    %cst = arith.constant dense<[1, 200]> : vector<2xui8>
    %cst_0 = arith.constant dense_resource<bias> : tensor<1xf32>
    return
  }
}

{-#
  dialect_resources: {
    builtin: {
      bias: "0x040000000000803F"
    }
  },
  external_resources: {
    notes: {
      by: "a tool",
      checked: true
    }
  }
#-}
