// Prints the results of memref, control-flow and affine ops, for comparing two lowerings.
memref.global "private" constant @grid : memref<2x3xi64> = dense<[[1, 2, 3], [4, 5, 6]]> {alignment = 64}
memref.global "private" constant @roots : memref<2xcomplex<f32>> = dense<[(1.0, 2.0), (3.0, -4.0)]>
memref.global "private" @scalar : memref<index> = dense<7>
memref.global "private" @blank : memref<2xf16> = uninitialized

func.func private @printMemrefI64(memref<*xi64>) attributes {llvm.emit_c_interface}

func.func @show(%m: memref<?x?xi64, strided<[?, ?], offset: ?>>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %rows = memref.dim %m, %zero : memref<?x?xi64, strided<[?, ?], offset: ?>>
  %columns = memref.dim %m, %one : memref<?x?xi64, strided<[?, ?], offset: ?>>
  scf.parallel (%i, %j) = (%zero, %zero) to (%rows, %columns) step (%one, %one) {
    %x = memref.load %m[%i, %j] : memref<?x?xi64, strided<[?, ?], offset: ?>>
    vector.print %x : i64 punctuation <comma>
  }
  vector.print
  return
}

func.func @forget(%m: memref<2x3xi64>, %n: index) -> (memref<*xi64>, index) attributes {llvm.emit_c_interface} {
  %any = memref.cast %m : memref<2x3xi64> to memref<*xi64>
  %size = memref.dim %m, %n : memref<2x3xi64>
  return %any, %size : memref<*xi64>, index
}

func.func @views(%zero: index, %one: index, %two: index) {
  %grid = memref.get_global @grid : memref<2x3xi64>
  %copy = memref.alloc() {alignment = 128} : memref<2x3xi64>
  memref.copy %grid, %copy : memref<2x3xi64> to memref<2x3xi64>
  %address = memref.extract_aligned_pointer_as_index %copy : memref<2x3xi64> -> index
  %misaligned = affine.apply affine_map<(a) -> (a mod 128)>(%address)
  vector.print %misaligned : index
  %ends = memref.subview %copy[%zero, %zero] [%two, %two] [%one, %two] : memref<2x3xi64> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  call @show(%ends) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> ()
  %turned = memref.transpose %ends (i, j) -> (j, i) : memref<?x?xi64, strided<[?, ?], offset: ?>> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  call @show(%turned) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> ()
  %column = memref.subview %grid[0, 2] [2, 1] [1, 1] : memref<2x3xi64> to memref<2xi64, strided<[3], offset: 2>>
  %row = memref.subview %copy[1, 0] [1, 2] [1, 1] : memref<2x3xi64> to memref<2xi64, strided<[1], offset: 3>>
  memref.copy %column, %row : memref<2xi64, strided<[3], offset: 2>> to memref<2xi64, strided<[1], offset: 3>>
  %flat = memref.collapse_shape %copy [[0, 1]] : memref<2x3xi64> into memref<6xi64>
  %tall = memref.expand_shape %flat [[0, 1]] output_shape [3, 2] : memref<6xi64> into memref<3x2xi64>
  %any, %size = call @forget(%copy, %one) : (memref<2x3xi64>, index) -> (memref<*xi64>, index)
  %rank = memref.rank %any : memref<*xi64>
  %first = memref.dim %any, %zero : memref<*xi64>
  %corner = memref.load %tall[%two, %zero] : memref<3x2xi64>
  %odd = memref.reinterpret_cast %any to offset: [%one], sizes: [%one, %size], strides: [%one, %two] : memref<*xi64> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  call @show(%odd) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> ()
  %base, %offset, %length, %stride = memref.extract_strided_metadata %column : memref<2xi64, strided<[3], offset: 2>> -> memref<i64>, index, index, index
  %numbers = vector.from_elements %size, %rank, %first, %offset, %length, %stride : vector<6xindex>
  vector.print %numbers : vector<6xindex>
  vector.print %corner : i64
  %shape = memref.alloca() : memref<2xindex>
  memref.store %size, %shape[%zero] : memref<2xindex>
  memref.store %two, %shape[%one] : memref<2xindex>
  %reshaped = memref.reshape %copy(%shape) : (memref<2x3xi64>, memref<2xindex>) -> memref<3x2xi64>
  %strided = memref.cast %reshaped : memref<3x2xi64> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  call @show(%strided) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> ()
  %old = memref.atomic_rmw addi %corner, %flat[%one] : (i64, memref<6xi64>) -> i64
  %older = memref.generic_atomic_rmw %flat[%one] : memref<6xi64> {
  ^bb0(%x: i64):
    %product = arith.muli %x, %old : i64
    memref.atomic_yield %product : i64
  }
  call @printMemrefI64(%any) : (memref<*xi64>) -> ()
  memref.dealloc %any : memref<*xi64>
  return
}

func.func @growth(%zero: index, %one: index, %count: index) {
  %small = memref.alloc(%one) {alignment = 64} : memref<?xindex>
  memref.store %count, %small[%zero] : memref<?xindex>
  %large = scf.for %i = %one to %count step %one iter_args(%m = %small) -> memref<?xindex> {
    %size = arith.addi %i, %one : index
    %grown = memref.realloc %m(%size) : memref<?xindex> to memref<?xindex>
    memref.store %i, %grown[%i] : memref<?xindex>
    scf.yield %grown : memref<?xindex>
  }
  %sum, %most = scf.parallel (%i) = (%zero) to (%count) step (%one) init (%zero, %one) -> (index, index) {
    %x = memref.load %large[%i] : memref<?xindex>
    scf.reduce(%x, %i : index, index) {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      scf.reduce.return %c : index
    }, {
    ^bb0(%a: index, %b: index):
      %c = arith.maxui %a, %b : index
      scf.reduce.return %c : index
    }
  }
  vector.print %sum : index
  vector.print %most : index
  memref.dealloc %large : memref<?xindex>
  return
}

func.func @pick(%n: index) -> i32 {
  %narrow = arith.index_cast %n : index to i32
  %ten = arith.constant 10 : i32
  %first = scf.index_switch %n -> i32
  case 1 { scf.yield %ten : i32 }
  default { scf.yield %narrow : i32 }
  %second = scf.execute_region -> i32 {
    cf.switch %narrow : i32, [default: ^out(%first : i32), 2: ^out(%ten : i32), 3: ^twice]
  ^twice:
    %double = arith.addi %first, %first : i32
    scf.yield %double : i32
  ^out(%x: i32):
    scf.yield %x : i32
  }
  %small = arith.cmpi slt, %second, %ten : i32
  cf.cond_br %small, ^done(%second : i32), ^done(%narrow : i32)
^done(%result: i32):
  return %result : i32
}

func.func @control(%zero: index, %one: index, %count: index) {
  %function = constant @pick : (index) -> i32
  %end = scf.while (%i = %zero) : (index) -> index {
    %small = affine.apply affine_map<()[n] -> (n floordiv 200)>()[%count]
    %more = arith.cmpi ult, %i, %small : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    %picked = func.call_indirect %function(%i) : (index) -> i32
    vector.print %picked : i32
    %next = arith.addi %i, %one : index
    scf.yield %next : index
  }
  %ran = arith.cmpi ne, %end, %zero : index
  cf.assert %ran, "the loop must have run"
  %cell = memref.get_global @scalar : memref<index>
  affine.for %i = -4 to min affine_map<()[n] -> (n, 5)>()[%count] step 2 {
    %down = affine.apply affine_map<(i) -> (i floordiv 3)>(%i)
    %up = affine.apply affine_map<(i) -> (i ceildiv 3)>(%i)
    %rest = affine.max affine_map<(i) -> (i mod 3, -i)>(%i)
    %high, %low = affine.delinearize_index %i into (3) : index, index
    %again = affine.linearize_index [%high, %low] by (4) : index
    %kept = affine.load %cell[] : memref<index>
    affine.if affine_set<(i) : (i >= 0, i mod 4 == 0)>(%i) {
      affine.store %i, %cell[] : memref<index>
    }
    %all = vector.from_elements %down, %up, %rest, %again, %kept : vector<5xindex>
    vector.print %all : vector<5xindex>
  }
  %roots = memref.get_global @roots : memref<2xcomplex<f32>>
  %root = memref.load %roots[%one] : memref<2xcomplex<f32>>
  %size = complex.abs %root : complex<f32>
  vector.print %size : f32
  return
}

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %count = arith.constant 1000 : index
  call @views(%zero, %one, %two) : (index, index, index) -> ()
  call @growth(%zero, %one, %count) : (index, index, index) -> ()
  call @control(%zero, %one, %count) : (index, index, index) -> ()
  return
}
