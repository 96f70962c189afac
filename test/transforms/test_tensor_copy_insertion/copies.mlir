// RUN: sparse-opt %s --empty-tensor-to-alloc-tensor --test-tensor-copy-insertion="bufferize-function-boundaries allow-return-allocs-from-loops" | FileCheck %s

#SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
!sparse = tensor<4xf32, #SV>
!dense = tensor<4xf32>

// CHECK-LABEL: func @old_value_is_dead
// CHECK-NEXT:    tensor.insert %arg1 into %arg0
func.func @old_value_is_dead(%t: !dense, %x: f32, %i: index) -> !dense {
  %0 = tensor.insert %x into %t[%i] : !dense
  return %0 : !dense
}

// CHECK-LABEL: func @caller_keeps_the_old_value
// CHECK-NEXT:    %0 = bufferization.alloc_tensor() copy(%arg0)
// CHECK-NEXT:    call @old_value_is_dead(%0
func.func @caller_keeps_the_old_value(%t: !dense, %x: f32, %i: index) -> (!dense, !dense) {
  %0 = call @old_value_is_dead(%t, %x, %i) : (!dense, f32, index) -> !dense
  return %0, %t : !dense, !dense
}

func.func @ones() -> !dense {
  %0 = arith.constant dense<1.0> : !dense
  return %0 : !dense
}

// CHECK-LABEL: func @constant_from_a_call
// CHECK:         bufferization.alloc_tensor() copy(%0)
func.func @constant_from_a_call(%x: f32, %i: index) -> !dense {
  %0 = call @ones() : () -> !dense
  %1 = tensor.insert %x into %0[%i] : !dense
  return %1 : !dense
}

// CHECK-LABEL: func @diagonal_keeps_the_rest
// CHECK-NEXT:    bufferization.alloc_tensor() copy(%arg1)
func.func @diagonal_keeps_the_rest(%v: !dense, %m: tensor<4x4xf32> {bufferization.writable = false}) -> tensor<4x4xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%v : !dense) outs(%m : tensor<4x4xf32>) {
  ^bb0(%x: f32, %old: f32):
    linalg.yield %x : f32
  } -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// CHECK-LABEL: func @empty_sparse_tensor_is_filled_once
// CHECK-NEXT:    %0 = bufferization.alloc_tensor() :
// CHECK-NEXT:    %1 = bufferization.alloc_tensor() :
// CHECK-NEXT:    linalg.copy ins(%arg0 : {{.*}}) outs(%1
// CHECK:         linalg.copy ins(%arg1 : {{.*}}) outs(%0
func.func @empty_sparse_tensor_is_filled_once(%a: !sparse, %b: !sparse) -> !sparse {
  %empty = tensor.empty() : !sparse
  %0 = linalg.copy ins(%a : !sparse) outs(%empty : !sparse) -> !sparse
  sparse_tensor.print %0 : !sparse
  %1 = linalg.copy ins(%b : !sparse) outs(%empty : !sparse) -> !sparse
  return %1 : !sparse
}

// CHECK-LABEL: func @tensor_from_a_file_is_still_read
// CHECK:         bufferization.alloc_tensor() copy(%0)
func.func @tensor_from_a_file_is_still_read(%name: !llvm.ptr) -> (!sparse, !sparse) {
  %0 = sparse_tensor.new %name : !llvm.ptr to !sparse
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%0 : !sparse) {
  ^bb0(%x: f32):
    %twice = arith.addf %x, %x : f32
    linalg.yield %twice : f32
  } -> !sparse
  return %0, %1 : !sparse, !sparse
}

// CHECK-LABEL: func @loop_yields_one_buffer_twice
// CHECK:         %[[NEW:.*]] = tensor.splat
// CHECK-NEXT:    %[[COPY:.*]] = bufferization.alloc_tensor() copy(%[[NEW]])
// CHECK-NEXT:    scf.yield %[[NEW]], %[[COPY]]
func.func @loop_yields_one_buffer_twice(%s: !dense, %t: !dense, %x: f32, %n: index) -> (!dense, !dense) {
  %0:2 = scf.for %i = %n to %n step %n iter_args(%a = %s, %b = %t) -> (!dense, !dense) {
    %new = tensor.splat %x : !dense
    scf.yield %new, %new : !dense, !dense
  }
  return %0#0, %0#1 : !dense, !dense
}

// CHECK-LABEL: func @block_runs_again
// CHECK:       ^bb1:
// CHECK-NEXT:    bufferization.alloc_tensor() copy(%arg0)
func.func @block_runs_again(%t: tensor<4xi1>, %x: i1, %i: index, %j: index) {
  cf.br ^again
^again:
  %0 = tensor.insert %x into %t[%i] : tensor<4xi1>
  %more = tensor.extract %0[%j] : tensor<4xi1>
  cf.cond_br %more, ^again, ^done
^done:
  return
}

// CHECK-LABEL: func @each_thread_has_its_own
// CHECK:         scf.parallel
// CHECK-NEXT:      %[[OWN:.*]] = bufferization.alloc_tensor() :
// CHECK-NEXT:      linalg.fill {{.*}} outs(%[[OWN]]
func.func @each_thread_has_its_own(%out: memref<4xf32>, %x: f32, %n: index) {
  %scratch = tensor.empty() : !dense
  scf.parallel (%i) = (%n) to (%n) step (%n) {
    %0 = linalg.fill ins(%x : f32) outs(%scratch : !dense) -> !dense
    %1 = tensor.extract %0[%i] : !dense
    memref.store %1, %out[%i] : memref<4xf32>
  }
  return
}
