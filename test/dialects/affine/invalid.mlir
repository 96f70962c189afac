// RUN: sparse-opt %s --split-input-file --verify-diagnostics

func.func @operand_count(%i: index) {
  // expected-error@+1 {{takes 1 dimension in (...) and 1 symbol in [...]}}
  %0 = affine.apply affine_map<(i)[n] -> (i + n)>(%i)
  return
}

// -----

func.func @two_results(%i: index) {
  // expected-error@+1 {{needs a map with one result, not 2}}
  %0 = affine.apply affine_map<(i) -> (i, i)>(%i)
  return
}

// -----

func.func @index_as_symbol() {
  affine.for %i = 0 to 4 {
    // expected-error@+1 {{pass it as a dimension}}
    %0 = affine.apply affine_map<()[n] -> (n + 1)>()[%i]
  }
  return
}

// -----

func.func @indirect_access(%m: memref<4xindex>) {
  affine.for %i = 0 to 4 {
    %j = affine.load %m[%i] : memref<4xindex>
    // expected-error@+1 {{cannot take dimension 0}}
    %k = affine.load %m[%j] : memref<4xindex>
  }
  return
}

// -----

func.func @bound_without_min(%n: index) {
  // expected-error@+1 {{needs 'min' before its map}}
  affine.for %i = 0 to affine_map<()[n] -> (n, 4)>()[%n] {
  }
  return
}

// -----

func.func @nothing_yielded(%x: f32) {
  // expected-error@+1 {{gives (), but its 'affine.for' returns (f32)}}
  %0 = affine.for %i = 0 to 4 iter_args(%sum = %x) -> f32 {
  }
  return
}
