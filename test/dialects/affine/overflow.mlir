// RUN: sparse-opt %s --mlir-print-local-scope | FileCheck %s

// Factors and offsets that are gathered wrap around in 64 bits.
// CHECK: (d0) -> (d0 * -9223372036854775808, 0, d0 - 9223372036854775804, d0 * -9223372036854775806)
func.func private @f() attributes {map = affine_map<(d0) -> (
  d0 * 4611686018427387904 * 6,
  d0 * 4611686018427387904 * 4,
  d0 + 9223372036854775807 + 5,
  d0 * 9223372036854775807 + d0 * 3
)>}
