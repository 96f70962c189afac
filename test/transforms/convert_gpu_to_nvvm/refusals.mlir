// RUN: sparse-opt %s --convert-gpu-to-nvvm --split-input-file --verify-diagnostics

gpu.module @kernels {
  gpu.func @kernel() kernel {
    // expected-error @below {{kernels have no heap}}
    %m = memref.alloc() : memref<4xf32>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @kernel(%n: index) kernel {
    // expected-error @below {{needs a static shape on a GPU}}
    %m = memref.alloca(%n) : memref<?xf32>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @kernel() kernel {
    // expected-error @below {{works on f80, which a GPU does not have}}
    %x = arith.constant 1.0 : f80
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @kernel(%n: index) kernel {
    // expected-error @below {{works on the scalable}}
    %x = vector.broadcast %n : index to vector<[4]xindex>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @kernel(%n: index) kernel {
    // expected-error @below {{use gpu.printf}}
    vector.print %n : index
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @kernel() kernel {
    // expected-error @below {{is for the host}}
    gpu.wait
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @kernel(%x: i32) kernel {
    // expected-error @below {{reach beyond the 32 lanes}}
    %r = gpu.subgroup_reduce add %x cluster(size = 16, stride = 4) : (i32) -> i32
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @kernel(%x: i128, %m: memref<i128>) kernel {
    // expected-error @below {{at most 64 bits}}
    %r = memref.atomic_rmw addi %x, %m[] : (i128, memref<i128>) -> i128
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // expected-error @below {{cannot have an initial value}}
  memref.global @g : memref<2xi32, #gpu.address_space<workgroup>> = dense<1>
}
