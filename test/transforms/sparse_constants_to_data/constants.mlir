// RUN: sparse-opt %s --sparse-constants-to-data --verify-semantics | FileCheck %s

// CHECK-LABEL: func.func @visited
// CHECK:         arith.constant dense<[0, 2, 4, 7, 9]> : tensor<5xindex>
// CHECK:         arith.constant dense<[2, 4, 3, 5, 1]> : tensor<5xi64>
// CHECK:         scf.for
// CHECK-NOT:     sparse_tensor.foreach
func.func @visited(%start: i64) -> i64 {
  %c = arith.constant sparse<[[9], [0], [4], [2], [7]], [1, 2, 3, 4, 5]> : tensor<10xi64>
  %r = sparse_tensor.foreach in %c init(%start) : tensor<10xi64>, i64 -> i64 do {
  ^bb0(%i: index, %x: i64, %so_far: i64):
    %next = arith.subi %x, %so_far : i64
    sparse_tensor.yield %next : i64
  }
  return %r : i64
}

// CHECK-LABEL: func.func @filled
// CHECK:         linalg.fill
// CHECK:         %[[FILLED:.*]] = scf.for
// CHECK:           tensor.insert
// CHECK:         return %[[FILLED]]
func.func @filled() -> tensor<100x100xf64> {
  %c = arith.constant sparse<[[3, 4], [99, 0]], [1.0, 2.0]> : tensor<100x100xf64>
  return %c : tensor<100x100xf64>
}
