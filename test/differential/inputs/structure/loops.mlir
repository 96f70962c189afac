func.func @a(%lo: index, %hi: index, %s: index, %c: i1, %z: f32) -> (f32, f32, f32, f32) {
  %r:2 = scf.parallel (%i, %j) = (%lo, %lo) to (%hi, %hi) step (%s, %s) init(%z, %z) -> (f32, f32) {
    %x = "t.x"(%i, %j) : (index, index) -> f32
    scf.reduce(%x, %x : f32, f32) {
    ^bb0(%a: f32, %b: f32):
      %t = arith.addf %a, %b : f32
      scf.reduce.return %t : f32
    }, {
    ^bb0(%a: f32, %b: f32):
      %t = arith.mulf %a, %b : f32
      scf.reduce.return %t : f32
    }
  }
  %w = scf.while (%a = %z) : (f32) -> f32 { scf.condition(%c) %a : f32 } do { ^bb0(%b: f32): scf.yield %b : f32 }
  %k = scf.index_switch %s -> f32 case 2 { scf.yield %z : f32 } case 5 { scf.yield %w : f32 } default { scf.yield %r#0 : f32 }
  scf.for unsigned %i = %lo to %hi step %s { "t.y"() : () -> () } {note}
  return %r#0, %r#1, %w, %k : f32, f32, f32, f32
}
// -----
func.func @f(%m: memref<?x?xf32>, %n: index) -> index {
  %z = arith.constant 0.0 : f32
  scf.forall (%i, %j) in (%n, 4) { memref.store %z, %m[%i, %j] : memref<?x?xf32> }
  %r:2 = affine.parallel (%i, %j) = (0, max(0, %n)) to (6, min(%n, 9)) step (1, 2) reduce ("addf", "maximumf") -> (f32, f32) {
    %x = affine.load %m[%i floordiv 2, %j mod 3 + symbol(%n) ceildiv 4] : memref<?x?xf32>
    affine.yield %x, %x : f32, f32
  }
  affine.parallel (%i) = (0) to (4) { "t.y"(%i) : (index) -> () }
  %d:3 = affine.delinearize_index %n into (4, %n, 8) : index, index, index
  %l = affine.linearize_index [%d#2, %d#1, %d#0] by (4, %n, 8) : index
  return %l : index
}
