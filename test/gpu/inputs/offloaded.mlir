// Whole programs on buffers, which must print the same on a GPU. The first line names each.

// -----
// a loop of branches with two ways out, and another inside it
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %c20 = arith.constant 20 : index
  %a = memref.alloc() : memref<9xindex>
  cf.br ^rows(%c0, %c0 : index, index)
^rows(%i: index, %sum: index):
  %more = arith.cmpi ult, %i, %c9 : index
  cf.cond_br %more, ^columns(%c0, %sum : index, index), ^end(%sum : index)
^columns(%j: index, %part: index):
  %next = arith.addi %part, %j : index
  memref.store %next, %a[%i] : memref<9xindex>
  %j1 = arith.addi %j, %c1 : index
  %goes_on = arith.cmpi ult, %j, %i : index
  cf.cond_br %goes_on, ^columns(%j1, %next : index, index), ^test
^test:
  %stored = memref.load %a[%i] : memref<9xindex>
  %i1 = arith.addi %i, %c1 : index
  %is_enough = arith.cmpi ugt, %stored, %c20 : index
  cf.cond_br %is_enough, ^early, ^rows(%i1, %stored : index, index)
^early:
  vector.print %j : index
  cf.br ^end(%stored : index)
^end(%total: index):
  %second = memref.load %a[%c1] : memref<9xindex>
  vector.print %total : index
  vector.print %i : index
  vector.print %second : index
  memref.dealloc %a : memref<9xindex>
  return
}

// -----
// a solver of branches that swaps its buffers
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 300 : index
  %zero = arith.constant 0.0 : f64
  %half = arith.constant 0.5 : f64
  %bound = arith.constant 9000.0 : f64
  %a = memref.alloc(%n) : memref<?xf64>
  %b = memref.alloc(%n) : memref<?xf64>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %k = arith.index_cast %i : index to i64
    %x = arith.sitofp %k : i64 to f64
    memref.store %x, %a[%i] : memref<?xf64>
  }
  cf.br ^step(%a, %b : memref<?xf64>, memref<?xf64>)
^step(%old: memref<?xf64>, %new: memref<?xf64>):
  %norm = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%zero) -> f64 {
    %x = memref.load %old[%i] : memref<?xf64>
    %y = arith.mulf %x, %half : f64
    memref.store %y, %new[%i] : memref<?xf64>
    scf.reduce(%y : f64) {
    ^bb0(%p: f64, %q: f64):
      %r = arith.addf %p, %q : f64
      scf.reduce.return %r : f64
    }
  }
  vector.print %norm : f64
  %is_large = arith.cmpf ogt, %norm, %bound : f64
  cf.cond_br %is_large, ^step(%new, %old : memref<?xf64>, memref<?xf64>), ^end
^end:
  %x = memref.load %new[%c1] : memref<?xf64>
  vector.print %x : f64
  memref.dealloc %a : memref<?xf64>
  memref.dealloc %b : memref<?xf64>
  return
}

// -----
// one function on both sides, and one that hands its buffer back
func.func private @square(%x: index) -> index {
  %y = arith.muli %x, %x : index
  return %y : index
}
func.func private @put(%a: memref<400xindex>, %i: index) -> memref<400xindex> {
  %y = call @square(%i) : (index) -> index
  memref.store %y, %a[%i] : memref<400xindex>
  return %a : memref<400xindex>
}
func.func private @show(%a: memref<400xindex>, %i: index) {
  %x = memref.load %a[%i] : memref<400xindex>
  %y = call @square(%x) : (index) -> index
  vector.print %y : index
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c99 = arith.constant 99 : index
  %n = arith.constant 400 : index
  %a = memref.alloca() : memref<400xindex>
  %b = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %a) -> memref<400xindex> {
    %new = func.call @put(%old, %i) : (memref<400xindex>, index) -> memref<400xindex>
    scf.yield %new : memref<400xindex>
  }
  scf.parallel (%i) = (%c3) to (%n) step (%c1) {
    %same = func.call @put(%b, %i) : (memref<400xindex>, index) -> memref<400xindex>
  } {sparse_opt.group = 2}
  scf.for %i = %c1 to %n step %c99 {
    func.call @show(%b, %i) : (memref<400xindex>, index) -> ()
  }
  call @show(%b, %c3) : (memref<400xindex>, index) -> ()
  return
}

// -----
// recursion on the host around launches
func.func private @double(%a: memref<?xi32>, %times: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %goes_on = arith.cmpi ne, %times, %c0 : index
  scf.if %goes_on {
    %n = memref.dim %a, %c0 : memref<?xi32>
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %x = memref.load %a[%i] : memref<?xi32>
      %y = arith.addi %x, %x : i32
      memref.store %y, %a[%i] : memref<?xi32>
    }
    %fewer = arith.subi %times, %c1 : index
    func.call @double(%a, %fewer) : (memref<?xi32>, index) -> ()
  }
  return
}
memref.global "private" @numbers : memref<3xi32> = dense<[1, 2, 3]>
func.func private @printMemrefI32(memref<*xi32>) attributes {llvm.emit_c_interface}
func.func @main() {
  %c3 = arith.constant 3 : index
  %numbers = memref.get_global @numbers : memref<3xi32>
  %a = memref.cast %numbers : memref<3xi32> to memref<?xi32>
  call @double(%a, %c3) : (memref<?xi32>, index) -> ()
  %any = memref.cast %a : memref<?xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}

// -----
// strided views, a reshape, and a loop that both prints and writes
memref.global "private" constant @matrix : memref<3x4xf32> =
  dense<[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0], [9.0, 10.0, 11.0, 12.0]]>
func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
func.func private @negate(%column: memref<3xf32, strided<[4], offset: 1>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %c3 step %c1 {
    %x = memref.load %column[%i] : memref<3xf32, strided<[4], offset: 1>>
    vector.print %x : f32
    %y = arith.negf %x : f32
    memref.store %y, %column[%i] : memref<3xf32, strided<[4], offset: 1>>
  }
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %matrix = memref.get_global @matrix : memref<3x4xf32>
  %a = memref.alloc() : memref<3x4xf32>
  memref.copy %matrix, %a : memref<3x4xf32> to memref<3x4xf32>
  %second = memref.subview %a[0, 1] [3, 1] [1, 1]
    : memref<3x4xf32> to memref<3xf32, strided<[4], offset: 1>>
  %third = memref.subview %a[0, 2] [3, 1] [1, 1]
    : memref<3x4xf32> to memref<3xf32, strided<[4], offset: 2>>
  call @negate(%second) : (memref<3xf32, strided<[4], offset: 1>>) -> ()
  memref.copy %second, %third
    : memref<3xf32, strided<[4], offset: 1>> to memref<3xf32, strided<[4], offset: 2>>
  %shape = memref.alloc() : memref<2xindex>
  memref.store %c2, %shape[%c0] : memref<2xindex>
  memref.store %c6, %shape[%c1] : memref<2xindex>
  %wide = memref.reshape %a(%shape) : (memref<3x4xf32>, memref<2xindex>) -> memref<?x?xf32>
  %any = memref.cast %wide : memref<?x?xf32> to memref<*xf32>
  call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  memref.dealloc %shape : memref<2xindex>
  memref.dealloc %any : memref<*xf32>
  return
}

// -----
// a view whose size the device finds, and buffers without elements
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %a = memref.alloc() : memref<8xindex>
  scf.forall (%i) in (8) {
    memref.store %i, %a[%i] : memref<8xindex>
  }
  %size = memref.load %a[%c0] : memref<8xindex>
  %rest = arith.subi %c8, %size : index
  %view = memref.subview %a[%size] [%rest] [1]
    : memref<8xindex> to memref<?xindex, strided<[1], offset: ?>>
  memref.store %c8, %view[%c1] : memref<?xindex, strided<[1], offset: ?>>
  %none = memref.alloc(%size) : memref<?xindex>
  %grown = memref.realloc %none(%c8) : memref<?xindex> to memref<?xindex>
  memref.copy %view, %grown : memref<?xindex, strided<[1], offset: ?>> to memref<?xindex>
  %sum = scf.parallel (%i, %j) = (%c0, %c0) to (%c8, %size) step (%c1, %c1) init (%rest) -> index {
    scf.reduce(%i : index) {
    ^bb0(%p: index, %q: index):
      %r = arith.addi %p, %q : index
      scf.reduce.return %r : index
    }
  }
  %x = memref.load %grown[%c1] : memref<?xindex>
  vector.print %sum : index
  vector.print %x : index
  memref.dealloc %grown : memref<?xindex>
  memref.dealloc %a : memref<8xindex>
  return
}

// -----
// bounds that stay on the device, and a serial kernel with parallel loops
func.func @kernels(%positions: memref<?xindex>, %rows: memref<?xindex>, %y: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.load %positions[%c0] : memref<?xindex>
  %end = memref.load %positions[%c1] : memref<?xindex>
  scf.parallel (%p) = (%first) to (%end) step (%c1) {
    %row = memref.load %rows[%p] : memref<?xindex>
    memref.store %end, %y[%row] : memref<?xindex>
  } {"Emitted from" = "linalg.generic"}
  %n = memref.dim %y, %c0 : memref<?xindex>
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %y[%i] : memref<?xindex>
    scf.parallel (%j) = (%c0) to (%n) step (%c1) {
      %old = memref.load %y[%j] : memref<?xindex>
      %new = arith.addi %old, %x : index
      memref.store %new, %y[%j] : memref<?xindex>
    }
  } {"Emitted from" = "linalg.generic"}
  return
}
memref.global "private" constant @positions : memref<2xindex> = dense<[1, 3]>
memref.global "private" constant @rows : memref<4xindex> = dense<[0, 1, 3, 4]>
memref.global "private" @y : memref<5xindex> = dense<1>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %0 = memref.get_global @positions : memref<2xindex>
  %1 = memref.get_global @rows : memref<4xindex>
  %2 = memref.get_global @y : memref<5xindex>
  %positions = memref.cast %0 : memref<2xindex> to memref<?xindex>
  %rows = memref.cast %1 : memref<4xindex> to memref<?xindex>
  %y = memref.cast %2 : memref<5xindex> to memref<?xindex>
  call @kernels(%positions, %rows, %y) : (memref<?xindex>, memref<?xindex>, memref<?xindex>) -> ()
  scf.for %i = %c0 to %c5 step %c1 {
    %x = memref.load %y[%i] : memref<?xindex>
    vector.print %x : index
  }
  return
}

// -----
// assertions that hold, in lanes and in a function
func.func private @checked(%x: index) -> index {
  %c99 = arith.constant 99 : index
  %holds = arith.cmpi ult, %x, %c99 : index
  cf.assert %holds, "too large"
  return %x : index
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %total = scf.parallel (%i) = (%c0) to (%c9) step (%c1) init (%c1) -> index {
    %row = scf.parallel (%j) = (%c0) to (%i) step (%c1) init (%i) -> index {
      %x = func.call @checked(%j) : (index) -> index
      scf.reduce(%x : index) {
      ^bb0(%p: index, %q: index):
        %r = arith.addi %p, %q : index
        scf.reduce.return %r : index
      }
    }
    scf.reduce(%row : index) {
    ^bb0(%p: index, %q: index):
      %r = arith.addi %p, %q : index
      scf.reduce.return %r : index
    }
  } {sparse_opt.group = 4}
  vector.print %total : index
  return
}
