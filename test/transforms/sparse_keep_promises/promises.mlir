// RUN: sparse-opt %s --split-input-file --sparse-keep-promises | FileCheck %s

#Ones = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), explicitVal = 1.0 : f64 }>

// CHECK:       explicitVal
// CHECK-LABEL: func.func @only_reads
func.func @only_reads(%t: tensor<8xf64, #Ones>) -> tensor<8xf64> {
  %r = sparse_tensor.convert %t : tensor<8xf64, #Ones> to tensor<8xf64>
  return %r : tensor<8xf64>
}

// -----

#Ones = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), explicitVal = 1.0 : f64 }>

// CHECK-NOT:   explicitVal
// CHECK-LABEL: func.func @makes
func.func @makes(%d: tensor<8xf64>) -> tensor<8xf64, #Ones> {
  %r = sparse_tensor.convert %d : tensor<8xf64> to tensor<8xf64, #Ones>
  return %r : tensor<8xf64, #Ones>
}

// -----

#SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>

// CHECK-LABEL: func.func @inserts
// CHECK:         tensor.insert {{.*}} {sparse_opt.checks_order}
func.func @inserts(%x: f64, %i: index) -> tensor<8xf64, #SV> {
  %empty = tensor.empty() : tensor<8xf64, #SV>
  %filled = tensor.insert %x into %empty[%i] : tensor<8xf64, #SV>
  %r = sparse_tensor.load %filled hasInserts : tensor<8xf64, #SV>
  return %r : tensor<8xf64, #SV>
}

// CHECK-LABEL: func.func @assembles
// CHECK:         cf.assert {{.*}} positions of level 0 that do not start at zero
// CHECK:         scf.for
// CHECK:           cf.assert {{.*}} coordinates of level 0 that are out of bounds
// CHECK:           cf.assert {{.*}} coordinates of level 0 that are out of order
// CHECK:         = sparse_tensor.assemble
func.func @assembles(%pos: tensor<2xindex>, %crd: tensor<?xindex>, %values: tensor<?xf64>)
    -> tensor<8xf64, #SV> {
  %r = sparse_tensor.assemble (%pos, %crd), %values
    : (tensor<2xindex>, tensor<?xindex>), tensor<?xf64> to tensor<8xf64, #SV>
  return %r : tensor<8xf64, #SV>
}
