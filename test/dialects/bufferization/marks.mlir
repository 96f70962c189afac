// A mark that is misspelled must not pass for none, or its argument would be overwritten.
// RUN: sparse-opt %s --split-input-file --verify-diagnostics

// expected-error@+1 {{'bufferization.writable' on argument 1 to be true or false}}
func.func @quoted(%n: index, %t: tensor<4xf32> {bufferization.writable = "false"}) { return }

// -----

// expected-error@+1 {{did you mean 'bufferization.writable'}}
func.func @typo(%t: tensor<4xf32> {bufferization.writeable = false}) { return }

// -----

// expected-error@+1 {{'bufferization.access' on argument 0 to be "none" or}}
func.func private @access(tensor<4xf32> {bufferization.access = "readonly"})

// -----

// expected-error@+1 {{to be an affine map or strided<...>}}
func.func private @layout(tensor<4xf32> {bufferization.buffer_layout = [1]})

// -----

// expected-error@+1 {{of rank 2 on argument 0, which is tensor<4xf32>}}
func.func private @rank(tensor<4xf32> {bufferization.buffer_layout = strided<[4, 1]>})

// -----

// expected-error@+1 {{has no body}}
func.func private @declared(tensor<4xf32> {bufferization.writable = true})

// -----

// expected-error@+1 {{only its arguments take such marks}}
func.func @misplaced(%t: tensor<4xf32>) attributes {bufferization.writable = false} { return }

// -----

// expected-error@+1 {{'llvm.signext' on result 0 to be given without a value}}
func.func private @extended() -> (i8 {llvm.signext = true})

// -----

// expected-error@+1 {{'llvm.align' on argument 0 to be an integer}}
llvm.func @aligned(!llvm.ptr {llvm.align})
