// RUN: sparse-opt %s --sparse-plan --split-input-file --verify-diagnostics

// expected-error@+1 {{malformed statistics on argument 0: they have no part 'entires'}}
func.func @misspelt(%x: tensor<?xf64> {sparse_opt.stats = {entires = 5}}) {
  return
}

// -----

// expected-error@+1 {{'sizes' must be an array<i64: ...> of 1 number from 0 up}}
func.func @rank(%x: tensor<?xf64> {sparse_opt.stats = {sizes = array<i64: 1, 2>}}) {
  return
}

// -----

// expected-error@+1 {{'entries' must be an integer from 0 up}}
func.func @negative(%x: tensor<?xf64> {sparse_opt.stats = {entries = -1}}) {
  return
}

// -----

// expected-error@+1 {{only a tensor of known rank has any}}
func.func @scalar(%x: f64 {sparse_opt.stats = {}}) {
  return
}
