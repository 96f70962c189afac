// RUN: sparse-opt %s --symbol-dce | FileCheck %s

// CHECK:      module {
// CHECK-NEXT:   func.func private @called()
// CHECK-NEXT:   func.func private @taken() {
// CHECK:        func.func @main
// CHECK:        module @inner {
// CHECK-NEXT:   }
func.func private @undefined_and_unused()
func.func private @calls_only_itself() {
  call @calls_only_itself() : () -> ()
  call @undefined_and_unused() : () -> ()
  return
}
func.func private @called()
func.func private @taken() {
  call @called() : () -> ()
  return
}
func.func @main() -> (() -> ()) {
  %f = constant @taken : () -> ()
  return %f : () -> ()
}
module @inner {
  func.func private @called()
}
