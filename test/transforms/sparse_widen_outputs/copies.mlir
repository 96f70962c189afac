// RUN: sparse-opt --einsum "ij,j->i" --formats csc:f32,dense,dense --sparse-widen-outputs=skip-carried --verify-semantics 2>&1 | FileCheck %s --check-prefix=COPY
// RUN: sparse-opt --einsum "ij,j->i" --formats csr:f32,dense,dense --sparse-widen-outputs | FileCheck %s --check-prefix=COPY
// RUN: sparse-opt --einsum "ij,j->i" --formats csr:f32,dense,dense --sparse-widen-outputs=skip-carried | FileCheck %s --check-prefix=SAME
// RUN: sparse-opt --einsum "ij,ij->ij" --formats csr:f32,dense,dense --sparse-widen-outputs | FileCheck %s --check-prefix=SAME
// RUN: sparse-opt --einsum "ij,j->i" --formats csc:f32,dense,dense --sparsifier | FileCheck %s --check-prefix=SAME
// RUN: sparse-opt --einsum "ij,jk->ik" --formats csr:f32,csr,csr --sparsifier=widen-sums --verify-semantics 2>&1 | FileCheck %s --check-prefix=LIBRARY

// COPY:      linalg.fill {{.*}} -> tensor<?xf64>
// COPY:        %[[TERM:.*]] = arith.mulf {{.*}} : f32
// COPY-NEXT:   %[[WIDE:.*]] = arith.extf %[[TERM]]
// COPY-NEXT:   arith.addf %out, %[[WIDE]] : f64
// COPY:        arith.truncf %in : f64 to f32

// SAME-NOT: f64

// LIBRARY: llvm.fadd {{.*}} : f64
