// RUN: sparse-opt %s --sparse-fuse-launches | FileCheck %s

!V = memref<?xf64>
!Indices = memref<?xindex>

// The sum does not go through memory, and the columns go to the lanes.
// CHECK-LABEL: func.func @normalize
// CHECK:         scf.parallel
// CHECK:           %[[SUM:.*]] = scf.parallel
// CHECK:           scf.parallel
// CHECK:             arith.divf %{{.*}}, %[[SUM]]
// CHECK:         } {sparse_opt.group = 32
// CHECK-NOT:     scf.parallel
func.func @normalize(%a: memref<?x?xf64>, %out: memref<?x?xf64>, %n: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sums = memref.alloc(%n) : !V
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %sum = scf.parallel (%j) = (%c0) to (%w) step (%c1) init (%zero) -> f64 {
      %x = memref.load %a[%i, %j] : memref<?x?xf64>
      scf.reduce(%x : f64) {
      ^bb0(%l: f64, %r: f64):
        %s = arith.addf %l, %r : f64
        scf.reduce.return %s : f64
      }
    }
    memref.store %sum, %sums[%i] : !V
  } {sparse_opt.group = 32}
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %w) step (%c1, %c1) {
    %x = memref.load %a[%i, %j] : memref<?x?xf64>
    %sum = memref.load %sums[%i] : !V
    %share = arith.divf %x, %sum : f64
    memref.store %share, %out[%i, %j] : memref<?x?xf64>
  }
  memref.dealloc %sums : !V
  return
}

// An iteration that does not store may read what another has stored.
// CHECK-LABEL: func.func @may_not_store
// CHECK-COUNT-2: scf.parallel
func.func @may_not_store(%at: !Indices, %wins: memref<?xi1>, %t: !V, %out: !V, %n: index, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %j = memref.load %at[%i] : !Indices
    %won = memref.load %wins[%i] : memref<?xi1>
    scf.if %won {
      memref.store %x, %t[%j] : !V
    }
  }
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %j = memref.load %at[%i] : !Indices
    %y = memref.load %t[%j] : !V
    memref.store %y, %out[%i] : !V
  }
  return
}

// CHECK-LABEL: func.func @changed_since_the_store
// CHECK:         scf.parallel
// CHECK-NOT:     scf.parallel
// CHECK:           memref.atomic_rmw
// CHECK-NEXT:      memref.load
func.func @changed_since_the_store(%t: !V, %out: !V, %n: index, %x: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %x, %t[%i] : !V
    %old = memref.atomic_rmw addf %x, %t[%i] : (f64, !V) -> f64
  }
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %y = memref.load %t[%i] : !V
    memref.store %y, %out[%i] : !V
  }
  return
}

// The third table differs, since its source has changed.
// CHECK-LABEL: func.func @tables
// CHECK:         %[[FIRST:.*]] = memref.alloc
// CHECK:         memref.store %{{.*}}, %[[FIRST]]
// CHECK-COUNT-2: memref.load %[[FIRST]]
// CHECK:         memref.dealloc %[[FIRST]]
// CHECK:         scf.parallel
// CHECK-NOT:     memref.dealloc %[[FIRST]] :
func.func @tables(%source: !Indices, %n: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc(%n) : !Indices
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %x = memref.load %source[%i] : !Indices
    memref.store %x, %a[%i] : !Indices
  }
  %first = memref.load %a[%c0] : !Indices
  memref.dealloc %a : !Indices
  %b = memref.alloc(%n) : !Indices
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %x = memref.load %source[%i] : !Indices
    memref.store %x, %b[%i] : !Indices
  }
  %second = memref.load %b[%c1] : !Indices
  memref.dealloc %b : !Indices
  memref.store %second, %source[%c0] : !Indices
  %c = memref.alloc(%n) : !Indices
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %x = memref.load %source[%i] : !Indices
    memref.store %x, %c[%i] : !Indices
  }
  %third = memref.load %c[%c0] : !Indices
  memref.dealloc %c : !Indices
  return %first, %second, %third : index, index, index
}

// One global may go by two names.
// CHECK-LABEL: func.func @reversed_global
// CHECK-COUNT-2: scf.parallel
memref.global "private" @numbers : memref<8xf64> = uninitialized
func.func @reversed_global(%in: memref<8xf64>, %out: memref<8xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %written = memref.get_global @numbers : memref<8xf64>
  %read = memref.get_global @numbers : memref<8xf64>
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    %x = memref.load %in[%i] : memref<8xf64>
    memref.store %x, %written[%i] : memref<8xf64>
    memref.store %x, %out[%i] : memref<8xf64>
  }
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    %j = arith.subi %c7, %i : index
    %x = memref.load %read[%j] : memref<8xf64>
    memref.store %x, %out[%i] : memref<8xf64>
  }
  return
}
