// RUN: sparse-opt %s --allow-unregistered-dialect --convert-arith-to-llvm | FileCheck %s --check-prefix=ARITH
// RUN: sparse-opt %s --allow-unregistered-dialect --convert-to-llvm=filter-dialects=arith | FileCheck %s --check-prefix=ARITH
// RUN: sparse-opt %s --allow-unregistered-dialect -p 'builtin.module(func.func(convert-arith-to-llvm))' \
// RUN:   | FileCheck %s --check-prefix=ARITH
// RUN: sparse-opt %s --allow-unregistered-dialect --convert-cf-to-llvm | FileCheck %s --check-prefix=CF
// RUN: sparse-opt %s --allow-unregistered-dialect --convert-func-to-llvm | FileCheck %s --check-prefix=FUNC
// RUN: sparse-opt %s --allow-unregistered-dialect --finalize-memref-to-llvm | FileCheck %s --check-prefix=MEMREF
// RUN: sparse-opt %s --allow-unregistered-dialect --finalize-memref-to-llvm="use-generic-functions use-aligned-alloc" \
// RUN:   | FileCheck %s --check-prefix=GENERIC
// RUN: sparse-opt %s --allow-unregistered-dialect --convert-vector-to-llvm=use-vector-alignment \
// RUN:   | FileCheck %s --check-prefix=ALIGNED
// RUN: not sparse-opt %s --allow-unregistered-dialect --convert-func-to-llvm=use-bare-ptr-memref-call-conv 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BARE

// ARITH-LABEL: func.func @mixed
// ARITH:         %[[WORD:.*]] = builtin.unrealized_conversion_cast %arg0 : index to i64
// ARITH:         %[[SUM:.*]] = llvm.add %[[WORD]], %[[WORD]]
// ARITH-NEXT:    %[[SQUARE:.*]] = llvm.mul %[[SUM]], %[[SUM]]
// ARITH-NEXT:    %[[BACK:.*]] = builtin.unrealized_conversion_cast %[[SQUARE]] : i64 to index
// ARITH-NEXT:    "other.use"(%[[BACK]])
// ARITH-NEXT:    arith.addf %arg1, %arg1 : tensor<4xf32>
// FUNC-LABEL:  func.func @mixed
// FUNC:          {{ }}return %{{.*}} : tensor<4xf32>
// FUNC:        llvm.func @checked(%arg0: i64, %arg1: i1)
func.func @mixed(%i: index, %t: tensor<4xf32>) -> tensor<4xf32> {
  %sum = arith.addi %i, %i : index
  %square = arith.muli %sum, %sum : index
  "other.use"(%square) : (index) -> ()
  %twice = arith.addf %t, %t : tensor<4xf32>
  return %twice : tensor<4xf32>
}

// CF-LABEL: func.func @checked
// CF:         scf.for
// CF-NEXT:      scf.execute_region
// CF:             llvm.call @abort
func.func @checked(%n: index, %fine: i1) {
  scf.for %i = %n to %n step %n {
    cf.assert %fine, "not fine"
  }
  return
}

// A function that the program declares is called as what it still is.
// MEMREF-LABEL: func.func @heap
// MEMREF:         llvm.call @malloc
// MEMREF:         {{ call|func.call}} @free(
// GENERIC-LABEL: func.func @heap
// GENERIC:         llvm.call @_mlir_memref_to_llvm_aligned_alloc
// GENERIC:         llvm.call @_mlir_memref_to_llvm_free
// ALIGNED:       llvm.load {{.*}} {alignment = 32 : i64} : !llvm.ptr -> vector<8xf32>
func.func private @free(!llvm.ptr)
func.func @heap(%i: index) -> vector<8xf32> {
  %m = memref.alloc() : memref<16xf32>
  %v = vector.load %m[%i] : memref<16xf32>, vector<8xf32>
  memref.dealloc %m : memref<16xf32>
  return %v : vector<8xf32>
}

// Threads must not come to share a stack slot.
// MEMREF-LABEL: func.func @threads
// MEMREF-NOT:     llvm.alloca
// MEMREF:         scf.parallel
// MEMREF:           llvm.alloca
// BARE: error: 'func.func' cannot pass memref<?xf32> as a bare pointer
func.func @threads(%n: index, %m: memref<?xf32>) {
  scf.parallel (%i) = (%n) to (%n) step (%n) {
    %own = memref.alloca() : memref<index>
    memref.store %i, %own[] : memref<index>
  }
  return
}
