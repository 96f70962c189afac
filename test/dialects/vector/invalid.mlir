// RUN: sparse-opt %s --split-input-file --verify-diagnostics

func.func @mask(%m: memref<?xf32>, %i: index, %mask: vector<2xi1>, %v: vector<4xf32>) {
  // expected-error @below {{vector<2xi1> to have the shape of vector<4xf32>}}
  vector.maskedstore %m[%i], %mask, %v : memref<?xf32>, vector<2xi1>, vector<4xf32>
  return
}

// -----

func.func @subscripts(%m: memref<?x?xf32>, %i: index, %pad: f32) {
  // expected-error @below {{needs 2 subscripts}}
  %0 = vector.transfer_read %m[%i], %pad : memref<?x?xf32>, vector<4xf32>
  return
}

// -----

func.func @position(%v: vector<4xf32>) {
  // expected-error @below {{subscript 4 in a dimension of size 4}}
  %0 = vector.extract %v[4] : f32 from vector<4xf32>
  return
}

// -----

func.func @kind(%v: vector<4xf32>) {
  // expected-error @below {{cannot combine f32 with <xor>}}
  %0 = vector.reduction <xor>, %v : vector<4xf32> into f32
  return
}
