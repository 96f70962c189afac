func.func @a(%c: i1, %m: memref<2xf32>, %o: memref<2xf32>) {
  cf.cond_br %c, ^a, ^b
^a:
  cf.br ^c(%m : memref<2xf32>)
^b:
  %0 = memref.alloc() : memref<2xf32>
  memref.copy %m, %0 : memref<2xf32> to memref<2xf32>
  cf.br ^c(%0 : memref<2xf32>)
^c(%1: memref<2xf32>):
  memref.copy %1, %o : memref<2xf32> to memref<2xf32>
  return
}
// -----
func.func @b(%c: i1, %n: index, %m: memref<2xf32>) -> memref<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = memref.alloc() : memref<2xf32>
  memref.copy %m, %t : memref<2xf32> to memref<2xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> memref<2xf32> {
    %k = arith.cmpi eq, %i, %c1 : index
    %x = scf.if %k -> memref<2xf32> {
      %f = memref.alloc() : memref<2xf32>
      memref.copy %a, %f : memref<2xf32> to memref<2xf32>
      scf.yield %f : memref<2xf32>
    } else { scf.yield %a : memref<2xf32> }
    scf.yield %x : memref<2xf32>
  }
  return %r : memref<2xf32>
}
// -----
func.func private @g(memref<?xf32>) -> memref<?xf32>
func.func @c(%c: i1, %n: index, %m: memref<?xf32>) -> (memref<?xf32>, memref<?xf32>, memref<?xf32>) {
  %t = memref.alloc(%n) : memref<?xf32>
  %s = memref.alloca(%n) : memref<?xf32>
  %u = call @g(%t) : (memref<?xf32>) -> memref<?xf32>
  %v = call @g(%u) : (memref<?xf32>) -> memref<?xf32>
  %p = arith.select %c, %t, %s : memref<?xf32>
  return %p, %m, %v : memref<?xf32>, memref<?xf32>, memref<?xf32>
}
// -----
func.func @d(%c: i1, %m: memref<2xf32>, %o: memref<2xf32>) -> memref<2xf32> {
  %t = memref.alloc() : memref<2xf32>
  %q = memref.alloc() : memref<2xf32>
  cf.cond_br %c, ^a, ^c(%q : memref<2xf32>)
^a:
  %r:2 = scf.while (%a = %t, %b = %c) : (memref<2xf32>, i1) -> (memref<2xf32>, i1) {
    scf.condition(%b) %a, %b : memref<2xf32>, i1
  } do {
  ^bb0(%x: memref<2xf32>, %y: i1):
    %f = memref.alloc() : memref<2xf32>
    memref.copy %x, %f : memref<2xf32> to memref<2xf32>
    %z = arith.xori %y, %c : i1
    scf.yield %f, %z : memref<2xf32>, i1
  }
  cf.br ^c(%r#0 : memref<2xf32>)
^c(%1: memref<2xf32>):
  memref.copy %1, %t : memref<2xf32> to memref<2xf32>
  return %t : memref<2xf32>
}
