// RUN: sparse-opt %s --split-input-file --sparse-offload --verify-diagnostics

func.func @append(%list: memref<?xindex>, %n: index) -> memref<?xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{this loop cannot run on a GPU, since each of its steps needs both}}
  %all = scf.for %i = %c0 to %n step %c1 iter_args(%old = %list) -> memref<?xindex> {
    %size = arith.addi %i, %c1 : index
    // expected-note @+1 {{it grows a buffer here}}
    %new = memref.realloc %old(%size) : memref<?xindex> to memref<?xindex>
    scf.forall (%j) in (%size) {
      memref.store %i, %new[%j] : memref<?xindex>
    }
    scf.yield %new : memref<?xindex>
  }
  return %all : memref<?xindex>
}

// -----

func.func @scratch(%a: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{this loop cannot run on a GPU}}
  scf.for %i = %c0 to %n step %c1 {
    // expected-note @+1 {{only the host can allocate and free memory}}
    %cell = memref.alloc() : memref<index>
    memref.store %i, %cell[] : memref<index>
    %kept = memref.load %cell[] : memref<index>
    memref.store %kept, %a[%i] : memref<?xindex>
    memref.dealloc %cell : memref<index>
  }
  return
}

// -----

func.func @clear(%a: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %goes_on = arith.cmpi ne, %n, %c0 : index
  scf.if %goes_on {
    %last = arith.subi %n, %c1 : index
    memref.store %c0, %a[%last] : memref<?xindex>
    // expected-error @+2 {{the recursion of @clear cannot run on a GPU}}
    // expected-note @+1 {{this call is recursive}}
    func.call @clear(%a, %last) : (memref<?xindex>, index) -> ()
  }
  return
}

// -----

func.func @prints(%n: index) {
  // expected-error @+1 {{'scf.parallel' cannot run on a GPU}}
  scf.forall (%i) in (%n) {
    // expected-note @+1 {{only the host can run this}}
    vector.print %i : index
  }
  return
}

// -----

func.func @shared(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{needs 49168 bytes of shared memory, but a block of threads has 49152}}
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %table = memref.alloca() : memref<6145xindex>
    memref.store %i, %table[%c0] : memref<6145xindex>
  } {sparse_opt.group = 32}
  return
}

// -----

func.func @private(%n: index) {
  scf.forall (%i) in (%n) {
    // expected-error @+1 {{brings the stack of a thread of the GPU to 80000 bytes}}
    %table = memref.alloca() : memref<10000xindex>
    memref.store %i, %table[%i] : memref<10000xindex>
  }
  return
}

// -----

func.func @group(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-error @+1 {{needs a power of two up to 1024 for sparse_opt.group, not 48}}
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
  } {sparse_opt.group = 48}
  return
}

// -----

func.func @address(%a: memref<?xf32>) -> index {
  // expected-error @+1 {{takes the address of memory of the GPU}}
  %address = memref.extract_aligned_pointer_as_index %a : memref<?xf32> -> index
  return %address : index
}

// -----

func.func @tensors(%a: tensor<f32>) -> f32 {
  // expected-error @+1 {{must be lowered to scf and memref}}
  %x = tensor.extract %a[] : tensor<f32>
  return %x : f32
}
