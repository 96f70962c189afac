// RUN: sparse-opt %s --split-input-file --sparse-storage-specifier-to-llvm --verify-diagnostics

func.func @too_early(%size: index, %buffer: memref<?xf32>, %v: f32) {
  // expected-error @+1 {{run --sparse-buffer-rewrite first}}
  %r:2 = sparse_tensor.push_back %size, %buffer, %v : index, memref<?xf32>, f32
  return
}

// -----

#Dense = #sparse_tensor.encoding<{ map = (i) -> (i : dense) }>
func.func @no_such_array(%specifier: !sparse_tensor.storage_specifier<#Dense>) -> index {
  // expected-error @+1 {{names the positions of level 0, which has none}}
  %size = sparse_tensor.storage_specifier.get %specifier pos_mem_sz at 0 : !sparse_tensor.storage_specifier<#Dense>
  return %size : index
}
