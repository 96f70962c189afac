// RUN: sparse-opt %s --split-input-file --verify-diagnostics

func.func @member(%s: !llvm.struct<(i64, ptr)>) {
  // expected-error @below {{has no member [2]}}
  %0 = llvm.extractvalue %s[2] : !llvm.struct<(i64, ptr)>
  return
}

// -----

llvm.func @widening(%x: i64) {
  // expected-error @below {{must give a wider type}}
  %0 = llvm.sext %x : i64 to i32
  llvm.return
}

// -----

llvm.func @result() -> i32 {
  // expected-error @below {{must give i32}}
  llvm.return
}

// -----

// expected-error @below {{needs either a value of type !llvm.array<3 x i32>}}
llvm.mlir.global @short(dense<[1, 2]> : tensor<2xi32>) : !llvm.array<3 x i32>
