// RUN: sparse-opt %s --split-input-file --one-shot-bufferize --verify-diagnostics

#SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
func.func @sparse(%t: tensor<4xf32, #SV>) -> index {
  // expected-error @below {{--sparsification-and-bufferization}}
  %0 = sparse_tensor.number_of_entries %t : tensor<4xf32, #SV>
  return %0 : index
}

// -----

func.func @no_form_on_buffers(%t: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{allow-unknown-ops}}
  %0 = arith.addf %t, %t : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @new_buffer_in_a_loop(%t: tensor<4xf32>, %x: f32, %n: index) -> tensor<4xf32> {
  %0 = scf.for %i = %n to %n step %n iter_args(%a = %t) -> tensor<4xf32> {
    %new = tensor.splat %x : tensor<4xf32>
    // expected-error @below {{allow-return-allocs-from-loops}}
    scf.yield %new : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}

// -----

func.func @destination_is_a_constant(%t: tensor<4xf32>) -> tensor<4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  // expected-error @below {{must write to its destination in place}}
  %0 = bufferization.materialize_in_destination %t in %zeros : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
