// Valid programs that test_mutated_input.py damages.

#CSR = #sparse_tensor.encoding<{
  map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32
}>
#matvec = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
  iterator_types = ["parallel", "reduction"]
}
func.func @matvec(%A: tensor<8x?xf64, #CSR>, %x: tensor<?xf64>, %y: tensor<8xf64>) -> tensor<8xf64> {
  %0 = linalg.generic #matvec ins(%A, %x : tensor<8x?xf64, #CSR>, tensor<?xf64>) outs(%y : tensor<8xf64>) {
  ^bb0(%a: f64, %b: f64, %c: f64):
    %product = arith.mulf %a, %b : f64
    %sum = arith.addf %c, %product fastmath<nnan> : f64
    linalg.yield %sum : f64
  } -> tensor<8xf64>
  return %0 : tensor<8xf64>
}

// -----

#BSR = #sparse_tensor.encoding<{
  map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense)
}>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton(soa)) }>
func.func @total(%A: tensor<4x4xf32, #BSR>) -> (f32, memref<?xindex>) {
  %zero = arith.constant 0.0 : f32
  %B = sparse_tensor.convert %A : tensor<4x4xf32, #BSR> to tensor<4x4xf32, #COO>
  %positions = sparse_tensor.positions %B {level = 0 : index} : tensor<4x4xf32, #COO> to memref<?xindex>
  %total = sparse_tensor.foreach in %A init(%zero) : tensor<4x4xf32, #BSR>, f32 -> f32 do {
  ^bb0(%i: index, %j: index, %value: f32, %so_far: f32):
    %next = arith.addf %so_far, %value : f32
    sparse_tensor.yield %next : f32
  }
  return %total, %positions : f32, memref<?xindex>
}

// -----

func.func @loops(%buffer: memref<?xf32, strided<[1], offset: ?>>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 5.0e-01 : f32
  %results:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %half, %last = %c0) -> (f32, index) {
    %j = affine.apply affine_map<(d0)[s0] -> (s0 - d0 * 2)>(%i)[%n]
    %inside = arith.cmpi ult, %j, %n : index
    %value = scf.if %inside -> f32 {
      %loaded = memref.load %buffer[%j] : memref<?xf32, strided<[1], offset: ?>>
      scf.yield %loaded : f32
    } else {
      scf.yield %half : f32
    }
    %root = math.sqrt %value : f32
    scf.yield %root, %j : f32, index
  }
  return %results#0 : f32
}

// -----

module @outer attributes {demo.note = "a\0Ab", demo.list = [1, unit, array<i32: 1, -2>]} {
  func.func private @callee(tensor<2x2xi8>, complex<f32>) -> i1
  func.func @branches(%z: complex<f32>) -> vector<4xi32> {
    %table = arith.constant dense<[[1, 2], [3, 0x4]]> : tensor<2x2xi8> loc("table.py":3:7)
    %splat = "arith.constant"() <{value = dense<7> : vector<4xi32>}> : () -> vector<4xi32>
    %flag = func.call @callee(%table, %z) : (tensor<2x2xi8>, complex<f32>) -> i1
    cf.cond_br %flag, ^done(%splat : vector<4xi32>), ^again
  ^again:
    %twice = arith.addi %splat, %splat overflow<nsw> : vector<4xi32>
    cf.br ^done(%twice : vector<4xi32>)
  ^done(%result: vector<4xi32>):
    return %result : vector<4xi32>
  }
}

// -----

#V = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
#id = affine_map<(i) -> (i)>
func.func @larger(%a: tensor<?xi32, #V>, %b: tensor<?xi32, #V>, %n: index) -> tensor<?xi32, #V> {
  %empty = tensor.empty(%n) : tensor<?xi32, #V>
  %0 = linalg.generic {indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}
      ins(%a, %b : tensor<?xi32, #V>, tensor<?xi32, #V>) outs(%empty : tensor<?xi32, #V>) {
  ^bb0(%x: i32, %y: i32, %unused: i32):
    %1 = sparse_tensor.binary %x, %y : i32, i32 to i32 overlap = {
    ^bb0(%p: i32, %q: i32):
      %max = arith.maxsi %p, %q : i32
      sparse_tensor.yield %max : i32
    } left = identity right = {}
    linalg.yield %1 : i32
  } -> tensor<?xi32, #V>
  return %0 : tensor<?xi32, #V>
}
