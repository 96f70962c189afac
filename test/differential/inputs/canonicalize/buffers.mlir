func.func @clone_only_read(%m: memref<4xf32>) -> f32 {
  %c1 = arith.constant 1 : index
  %copy = bufferization.clone %m : memref<4xf32> to memref<4xf32>
  %x = memref.load %copy[%c1] : memref<4xf32>
  memref.dealloc %copy : memref<4xf32>
  return %x : f32
}

// -----

func.func @free_once(%x: f32, %p: i1, %q: i1) -> (i1, i1) {
  %true = arith.constant true
  %false = arith.constant false
  %a = memref.alloc() : memref<f32>
  %b = memref.alloc() : memref<f32>
  %unused = memref.alloc() : memref<f32>
  memref.store %x, %a[] : memref<f32>
  %base, %offset = memref.extract_strided_metadata %a : memref<f32> -> memref<f32>, index
  %r:2 = bufferization.dealloc (%base, %a, %b, %unused : memref<f32>, memref<f32>, memref<f32>, memref<f32>)
    if (%p, %q, %false, %true) retain (%a, %a : memref<f32>, memref<f32>)
  return %r#0, %r#1 : i1, i1
}

// -----

func.func @expand_exactly(%m: memref<6xf32>) -> memref<?x3xf32> {
  %two = arith.constant 2 : index
  %any = memref.cast %m : memref<6xf32> to memref<?xf32>
  %e = memref.expand_shape %any [[0, 1]] output_shape [%two, 3] : memref<?xf32> into memref<?x3xf32>
  return %e : memref<?x3xf32>
}

// -----

memref.global "private" constant @table : memref<2x2xi32> = dense<[[3, 5], [7, 11]]>
memref.global "private" @state : memref<2xi32> = dense<[13, 17]>

func.func @look_up() -> (i32, i32) {
  %table = memref.get_global @table : memref<2x2xi32>
  %state = memref.get_global @state : memref<2xi32>
  %a = affine.load %table[1, 0] : memref<2x2xi32>
  %b = affine.load %state[1] : memref<2xi32>
  return %a, %b : i32, i32
}

// -----

func.func @bounds_by_ranges(%m: memref<64xindex>) {
  %c3 = arith.constant 3 : index
  affine.for %i = 0 to 4 {
    affine.for %j = max affine_map<(i) -> (i, 0)>(%i) to min affine_map<(i) -> (i + 2, 9)>(%i) {
      affine.store %i, %m[%j] : memref<64xindex>
    }
    affine.for %j = 0 to 5 {
      affine.store %j, %m[(%i * 5 + %j) floordiv 10 + 20] : memref<64xindex>
      affine.store %i, %m[(%i * 6 + %j) mod 3 + 30] : memref<64xindex>
    }
    %end = affine.apply affine_map<(i) -> (i + 4)>(%i)
    affine.parallel (%k) = (%c3) to (%end) {
      affine.store %i, %m[%k + 40] : memref<64xindex>
    }
  }
  return
}

// -----

func.func @swap_once(%a: i32, %b: i32) -> (i32, i32) {
  %r:2 = affine.for %i = 3 to 5 step 2 iter_args(%x = %a, %y = %b) -> (i32, i32) {
    affine.yield %y, %x : i32, i32
  }
  return %r#0, %r#1 : i32, i32
}
