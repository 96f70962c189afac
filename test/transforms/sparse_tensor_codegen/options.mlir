// RUN: sparse-opt %s --sparse-tensor-codegen | FileCheck %s --check-prefix=PLAIN
// RUN: sparse-opt %s --sparse-tensor-codegen="enable-buffer-initialization=true create-sparse-deallocs=false" | FileCheck %s

#Vector = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

// PLAIN-NOT: linalg.fill
// PLAIN-COUNT-3: memref.dealloc

// CHECK-COUNT-3: linalg.fill
// CHECK-NOT: memref.dealloc
func.func @temporary(%size: index) {
  %t = tensor.empty(%size) : tensor<?xf32, #Vector>
  bufferization.dealloc_tensor %t : tensor<?xf32, #Vector>
  return
}
