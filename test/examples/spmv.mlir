// RUN: sparse-opt %examples/spmv.mlir --linalg-generalize-named-ops --sparse-reinterpret-map \
// RUN:   --sparsification="parallelization-strategy=dense-outer-loop" --cse --sparse-vectorization="vl=8" \
// RUN:   | FileCheck %s

// CHECK-LABEL: func.func @spmv
// CHECK-NOT:     linalg.
// CHECK:         scf.parallel
// CHECK:           scf.for
// CHECK:             vector.maskedload
// CHECK:             vector.gather
// CHECK:           vector.reduction <add>
// CHECK:         "Emitted from" = "linalg.generic"
