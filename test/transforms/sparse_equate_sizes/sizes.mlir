// RUN: sparse-opt %s --sparse-equate-sizes | FileCheck %s

// CHECK-LABEL: func.func @after_the_check(
// CHECK-SAME:      %[[M:.*]]: index, %[[N:.*]]: index)
// CHECK:         vector.print %[[N]]
// CHECK:         cf.assert
// CHECK:         return %[[M]], %[[M]]
func.func @after_the_check(%m: index, %n: index) -> (index, index) {
  %same = arith.cmpi eq, %m, %n : index
  vector.print %n : index
  cf.assert %same, "they differ"
  return %m, %n : index, index
}

// CHECK-LABEL: func.func @only_in_its_branch(
// CHECK-SAME:      %[[N:.*]]: index, %{{.*}}: i1)
// CHECK:           vector.print %c4
// CHECK:         return %[[N]]
func.func @only_in_its_branch(%n: index, %maybe: i1) -> index {
  %four = arith.constant 4 : index
  scf.if %maybe {
    %same = arith.cmpi eq, %n, %four : index
    cf.assert %same, "they differ"
    vector.print %n : index
  }
  return %n : index
}
