// RUN: sparse-opt %s --mlir-print-op-generic | sparse-opt | FileCheck %s

// CHECK: scf.for %arg4 = %arg0 to %arg0 step %arg0 iter_args(%arg5 = %arg3) -> (f32) {
// CHECK: scf.for unsigned %arg4 = %arg1 to %arg1 step %arg1 : i32 {
// CHECK: %1:2 = scf.while (%arg4 = %arg3) : (f32) -> (f32, i1) {
// CHECK: } attributes {tag}
// CHECK: scf.if %arg2 -> (f32) {
// CHECK: step (%arg0) init (%arg3, %arg1) -> (f32, i32) {
// CHECK: scf.reduce(%arg3, %arg1 : f32, i32) {
// CHECK: scf.execute_region -> f32 no_inline {
// CHECK: case -2 {
// CHECK: cf.cond_br %arg2 weights([1, 2]), ^bb1(%arg3 : f32), ^bb4
// CHECK: 4294967295: ^bb1(%6 : f32),
func.func @f(%n: index, %m: i32, %c: i1, %x: f32) -> f32 {
  %r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 { scf.yield %a : f32 } {tag}
  scf.for unsigned %i = %m to %m step %m : i32 {}
  %w:2 = scf.while (%a = %x) : (f32) -> (f32, i1) { scf.condition(%c) %a, %c : f32, i1 } do { ^bb0(%p: f32, %q: i1): scf.yield %p : f32 } attributes {tag}
  scf.while : () -> () { scf.condition(%c) } do { scf.yield }
  scf.if %c {} else {} {a = 1}
  %i = scf.if %c -> f32 { scf.yield %x : f32 } else { scf.yield %r : f32 }
  scf.parallel (%j, %k) = (%n, %n) to (%n, %n) step (%n, %n) {} {tag}
  %p:2 = scf.parallel (%j) = (%n) to (%n) step (%n) init (%x, %m) -> (f32, i32) {
    scf.reduce(%x, %m : f32, i32) { ^bb0(%l: f32, %h: f32): scf.reduce.return %l : f32 }, { ^bb0(%l: i32, %h: i32): scf.reduce.return %l : i32 }
  }
  %e = scf.execute_region -> f32 no_inline { scf.yield %x : f32 }
  scf.index_switch %n case 2 { scf.yield } default { }
  %s = scf.index_switch %n -> f32 case -2 { scf.yield %x : f32 } default { scf.yield %x : f32 }
  cf.assert %c, "no\n"
  cf.cond_br %c weights([1, 2]), ^a(%x : f32), ^b
^a(%v: f32):
  cf.switch %m : i32, [default: ^b, -1: ^a(%v : f32), 4: ^c]
^c:
  cf.switch %m : i32, [default: ^d]
^d:
  cf.br ^a(%x : f32)
^b:
  return %x : f32
}
