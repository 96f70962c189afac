// RUN: sparse-opt %s --sparse-match-patterns | FileCheck %s
// RUN: sparse-opt %s --sparse-match-patterns --sparse-plan-grid --sparse-reinterpret-map \
// RUN:   --sparse-schedule=optimize --sparsification --verify-semantics 2>&1 | FileCheck %s --check-prefix=LOOPS

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#both = affine_map<(i, j) -> (i, j)>
#pairwise = {indexing_maps = [#both, #both, #both], iterator_types = ["parallel", "parallel"]}
!Matrix = tensor<5x6xf64, #CSR>
!Plain = tensor<5x6xf64>

// LOOPS-NOT: {{error|warning}}

// CHECK-LABEL: func.func @scaled
// CHECK-NOT:     scf.if
// CHECK:         sparse_opt.same_pattern_0 = 1
// LOOPS-LABEL: func.func @scaled
// LOOPS-NOT:       scf.while
// LOOPS:           arith.subf
func.func @scaled(%m: !Matrix, %d: !Plain) -> !Matrix {
  %e = tensor.empty() : !Matrix
  %t = linalg.generic #pairwise ins(%m, %d : !Matrix, !Plain) outs(%e : !Matrix) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %r = arith.mulf %a, %b : f64
    linalg.yield %r : f64
  } -> !Matrix
  %f = tensor.empty() : !Matrix
  %w = linalg.generic #pairwise ins(%t, %m : !Matrix, !Matrix) outs(%f : !Matrix) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %r = arith.subf %a, %b : f64
    linalg.yield %r : f64
  } -> !Matrix
  return %w : !Matrix
}

// An intersection mostly has fewer entries, and then takes the other branch.
// CHECK-LABEL: func.func @intersected
// CHECK:         %[[T:.*]] = linalg.generic
// CHECK:         sparse_tensor.number_of_entries %[[T]]
// CHECK:         scf.if
// CHECK:           sparse_opt.same_pattern_1 = 0
// CHECK:         } else {
// CHECK-NOT:       same_pattern
// CHECK:         return
func.func @intersected(%m: !Matrix, %n: !Matrix, %out: !Plain) -> !Plain {
  %e = tensor.empty() : !Matrix
  %t = linalg.generic #pairwise ins(%m, %n : !Matrix, !Matrix) outs(%e : !Matrix) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %r = arith.mulf %a, %b : f64
    linalg.yield %r : f64
  } -> !Matrix
  %w = linalg.generic #pairwise ins(%m, %t : !Matrix, !Matrix) outs(%out : !Plain) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %r = arith.subf %a, %b : f64
    linalg.yield %r : f64
  } -> !Plain
  return %w : !Plain
}

// CHECK-LABEL: func.func @united
// CHECK-NOT:     scf.if
// CHECK:         return
func.func @united(%m: !Matrix, %n: !Matrix, %out: !Plain) -> !Plain {
  %e = tensor.empty() : !Matrix
  %t = linalg.generic #pairwise ins(%m, %n : !Matrix, !Matrix) outs(%e : !Matrix) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %r = arith.addf %a, %b : f64
    linalg.yield %r : f64
  } -> !Matrix
  %w = linalg.generic #pairwise ins(%m, %t : !Matrix, !Matrix) outs(%out : !Plain) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %r = arith.subf %a, %b : f64
    linalg.yield %r : f64
  } -> !Plain
  return %w : !Plain
}

// The reader is given the mask, in the branch where the sum has terms.
// CHECK-LABEL: func.func @sampled(
// CHECK-SAME:      %[[M:.*]]: tensor<5x6xf64, #sparse>, %{{.*}}: tensor<?xf64>
// CHECK:         scf.if
// CHECK:           %[[T:.*]] = linalg.generic {{.*}}sparse_opt.has_terms
// CHECK:           ins(%[[T]], %[[M]] : {{.*}}sparse_opt.same_pattern_0 = 1
// CHECK:         } else {
// CHECK-NOT:       sparse_opt
// CHECK:         return
func.func @sampled(%m: !Matrix, %x: tensor<?xf64>, %out: !Plain) -> !Plain {
  %e = tensor.empty() : !Matrix
  %t = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (k)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%m, %x : !Matrix, tensor<?xf64>) outs(%e : !Matrix) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %p = arith.mulf %a, %b : f64
    %r = arith.addf %o, %p : f64
    linalg.yield %r : f64
  } -> !Matrix
  %w = linalg.generic {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
      ins(%t : !Matrix) outs(%out : !Plain) {
  ^bb0(%a: f64, %o: f64):
    %r = arith.addf %o, %a : f64
    linalg.yield %r : f64
  } -> !Plain
  return %w : !Plain
}

// CHECK-LABEL: func.func @freed
// CHECK-NOT:     same_pattern
// CHECK:         return
func.func @freed(%plain: !Plain, %d: !Plain, %out: !Plain) -> !Plain {
  %m = sparse_tensor.convert %plain : !Plain to !Matrix
  %e = tensor.empty() : !Matrix
  %t = linalg.generic #pairwise ins(%m, %d : !Matrix, !Plain) outs(%e : !Matrix) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %r = arith.mulf %a, %b : f64
    linalg.yield %r : f64
  } -> !Matrix
  bufferization.dealloc_tensor %m : !Matrix
  %w = linalg.generic #pairwise ins(%t, %d : !Matrix, !Plain) outs(%out : !Plain) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %r = arith.addf %a, %b : f64
    linalg.yield %r : f64
  } -> !Plain
  return %w : !Plain
}

// One branch serves a chain of sums. One for each would square the code.
// CHECK-LABEL: func.func @chained
// CHECK:         scf.if
// CHECK-NEXT:      tensor.empty
// CHECK-NEXT:      sparse_opt.has_terms
// CHECK-NOT:       scf.if
// CHECK:           sparse_opt.has_terms
// CHECK-NOT:       scf.if
// CHECK:         return
#sampled = {indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (k)>,
                             affine_map<(i, j, k) -> (i, j)>],
            iterator_types = ["parallel", "parallel", "reduction"]}
func.func @chained(%m: !Matrix, %x: tensor<?xf64>, %y: tensor<?xf64>, %out: !Plain) -> !Plain {
  %e = tensor.empty() : !Matrix
  %t = linalg.generic #sampled ins(%m, %x : !Matrix, tensor<?xf64>) outs(%e : !Matrix) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %p = arith.mulf %a, %b : f64
    %r = arith.addf %o, %p : f64
    linalg.yield %r : f64
  } -> !Matrix
  %u = linalg.generic #sampled ins(%t, %y : !Matrix, tensor<?xf64>) outs(%e : !Matrix) {
  ^bb0(%a: f64, %b: f64, %o: f64):
    %p = arith.mulf %a, %b : f64
    %r = arith.addf %o, %p : f64
    linalg.yield %r : f64
  } -> !Matrix
  %w = linalg.generic {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
      ins(%u : !Matrix) outs(%out : !Plain) {
  ^bb0(%a: f64, %o: f64):
    %r = arith.addf %o, %a : f64
    linalg.yield %r : f64
  } -> !Plain
  return %w : !Plain
}
