// RUN: sparse-opt %s --scf-for-loop-peeling --canonicalize --mlir-print-local-scope | FileCheck %s
// RUN: sparse-opt %s --scf-for-loop-peeling=peel-front --canonicalize --mlir-print-local-scope | FileCheck %s --check-prefix=FRONT

func.func private @use(index)

// For %n = -1, the last step must not start at -4.
// CHECK-LABEL: func.func @masked
// CHECK:      %[[SPLIT:.*]] = affine.max affine_map<()[s0] -> (0, (s0 floordiv 4) * 4)>()[%arg0]
// CHECK-NEXT: %[[MAIN:.*]] = scf.for %{{.*}} = %c0 to %[[SPLIT]] step %c4
// CHECK-NEXT:   arith.addi %{{.*}}, %c4
// CHECK:      %[[LAST:.*]] = scf.for %[[I:.*]] = %[[SPLIT]] to %arg0 step %c4 iter_args(%{{.*}} = %[[MAIN]])
// CHECK-NEXT:   affine.apply affine_map<(d0)[s0] -> (-d0 + s0)>(%[[I]])[%arg0]
// CHECK:      return %[[LAST]]

// The loop is empty for %n = 0, and then so must the peeled one be.
// FRONT-LABEL: func.func @masked
// FRONT:      %[[SPLIT:.*]] = affine.min affine_map<()[s0] -> (4, s0)>()[%arg0]
// FRONT-NEXT: %[[FIRST:.*]] = scf.for %{{.*}} = %c0 to %[[SPLIT]] step %c4
// FRONT:      scf.for %{{.*}} = %[[SPLIT]] to %arg0 step %c4 iter_args(%{{.*}} = %[[FIRST]])
func.func @masked(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %total = scf.for %i = %c0 to %n step %c4 iter_args(%sum = %c0) -> index {
    %width = affine.min affine_map<(i, n)[step] -> (step, n - i)>(%i, %n)[%c4]
    %next = arith.addi %sum, %width : index
    scf.yield %next : index
  }
  return %total : index
}

// CHECK-LABEL: func.func @whole_steps
// CHECK:     scf.for %{{.*}} = %c0 to %c12 step %c4
// CHECK:     call @use
// CHECK-NOT: call @use

// FRONT-LABEL: func.func @whole_steps
// FRONT:      call @use(%c0)
// FRONT-NEXT: scf.for %{{.*}} = %c4 to %c12 step %c4
func.func @whole_steps() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c12 = arith.constant 12 : index
  scf.for %i = %c0 to %c12 step %c4 {
    func.call @use(%i) : (index) -> ()
  }
  scf.for %i = %c12 to %c4 step %c12 {
    func.call @use(%i) : (index) -> ()
  }
  return
}
