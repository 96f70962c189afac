// RUN: sparse-opt %s --pass-pipeline='builtin.module(func.func(cse),canonicalize)' \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @twice
// CHECK-NEXT:    %[[SUM:.*]] = arith.addi
// CHECK-NEXT:    return %[[SUM]], %[[SUM]]
func.func @twice(%a: i32, %b: i32) -> (i32, i32) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.addi %a, %b : i32
  return %0, %1 : i32, i32
}

// -----

// CHECK-NOT: @wrong_result
func.func @wrong_result(%a: i32) -> i64 {
  // expected-error @+1 {{'func.return'}}
  return %a : i32
}
