// Prints the result of each vector op, for comparing two lowerings.
memref.global "private" @grid : memref<3x4xf32> = dense<[[1., 2., 3., 4.], [5., 6., 7., 8.], [9., 10., 11., 12.]]>
memref.global "private" @line : memref<6xi32> = dense<[10, 20, 30, 40, 50, 60]>

func.func @through(%v: vector<2x3xi32>) -> vector<2x3xi32> {
  %twice = arith.addi %v, %v : vector<2x3xi32>
  return %twice : vector<2x3xi32>
}

func.func @shapes(%m: vector<2x3xi32>, %v: vector<3xi32>, %x: i32, %one: index, %two: index) {
  %0 = call @through(%m) : (vector<2x3xi32>) -> vector<2x3xi32>
  vector.print %0 : vector<2x3xi32>
  %1 = vector.transpose %m, [1, 0] : vector<2x3xi32> to vector<3x2xi32>
  vector.print %1 : vector<3x2xi32>
  %2 = vector.shape_cast %1 : vector<3x2xi32> to vector<2x1x3xi32>
  vector.print %2 : vector<2x1x3xi32>
  %3 = vector.broadcast %2 : vector<2x1x3xi32> to vector<2x2x2x3xi32>
  vector.print %3 : vector<2x2x2x3xi32>
  %4 = vector.broadcast %x : i32 to vector<i32>
  vector.print %4 : vector<i32>
  %5 = vector.extract %m[1, %two] : i32 from vector<2x3xi32>
  vector.print %5 : i32
  %6 = vector.insert %v, %m[0] : vector<3xi32> into vector<2x3xi32>
  %7 = vector.insert %x, %6[1, %one] : i32 into vector<2x3xi32>
  vector.print %7 : vector<2x3xi32>
  %8 = vector.shuffle %m, %7 [3, 0, 2] : vector<2x3xi32>, vector<2x3xi32>
  vector.print %8 : vector<3x3xi32>
  %9 = vector.extract_strided_slice %8 {offsets = [1, 1], sizes = [2, 2], strides = [1, 1]} : vector<3x3xi32> to vector<2x2xi32>
  %10 = vector.insert_strided_slice %9, %m {offsets = [0, 0], strides = [1, 1]} : vector<2x2xi32> into vector<2x3xi32>
  vector.print %10 : vector<2x3xi32>
  %11:3 = vector.to_elements %v : vector<3xi32>
  %12 = vector.from_elements %11#2, %x, %11#0, %11#1 : vector<2x2xi32>
  %13 = vector.bitcast %12 : vector<2x2xi32> to vector<2x4xi16>
  vector.print %13 : vector<2x4xi16>
  %14 = vector.create_mask %one, %two : vector<2x3xi1>
  %15 = arith.select %14, %m, %0 : vector<2x3xi1>, vector<2x3xi32>
  vector.print %15 : vector<2x3xi32>
  %16 = vector.constant_mask [2, 1] : vector<2x3xi1>
  vector.print %16 : vector<2x3xi1>
  %17 = vector.step : vector<3xindex>
  vector.print %17 : vector<3xindex>
  %18 = arith.sitofp %m : vector<2x3xi32> to vector<2x3xf64>
  %19 = math.cbrt %18 : vector<2x3xf64>
  %20 = vector.fma %18, %19, %18 : vector<2x3xf64>
  vector.print %20 : vector<2x3xf64>
  return
}

func.func @reductions(%v: vector<3xi32>, %x: i32) {
  %f = arith.sitofp %v : vector<3xi32> to vector<3xf32>
  %y = arith.sitofp %x : i32 to f32
  %0 = vector.reduction <add>, %v, %x : vector<3xi32> into i32
  %1 = vector.reduction <mul>, %v : vector<3xi32> into i32
  %2 = vector.reduction <minsi>, %v, %x : vector<3xi32> into i32
  %3 = vector.reduction <maxui>, %v : vector<3xi32> into i32
  %4 = vector.reduction <xor>, %v, %x : vector<3xi32> into i32
  %integers = vector.from_elements %0, %1, %2, %3, %4 : vector<5xi32>
  vector.print %integers : vector<5xi32>
  %5 = vector.reduction <add>, %f, %y : vector<3xf32> into f32
  %6 = vector.reduction <mul>, %f : vector<3xf32> into f32
  %7 = vector.reduction <maximumf>, %f, %y : vector<3xf32> into f32
  %8 = vector.reduction <minnumf>, %f : vector<3xf32> into f32
  %floats = vector.from_elements %5, %6, %7, %8 : vector<4xf32>
  vector.print %floats : vector<4xf32>
  return
}

func.func @memory(%zero: index, %one: index, %two: index) {
  %line = memref.get_global @line : memref<6xi32>
  %mask = vector.create_mask %two : vector<3xi1>
  %gaps = arith.constant dense<[true, false, true]> : vector<3xi1>
  %others = arith.constant dense<-1> : vector<3xi32>
  %lanes = arith.constant dense<[4, 0, 2]> : vector<3xi32>
  %0 = vector.load %line[%one] : memref<6xi32>, vector<3xi32>
  %1 = vector.maskedload %line[%two], %mask, %others : memref<6xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  %2 = vector.gather %line[%one] [%lanes], %gaps, %1 : memref<6xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  %3 = vector.expandload %line[%zero], %gaps, %2 : memref<6xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  vector.print %2 : vector<3xi32>
  vector.print %3 : vector<3xi32>
  vector.store %1, %line[%zero] : memref<6xi32>, vector<3xi32>
  vector.scatter %line[%one] [%lanes], %mask, %0 : memref<6xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32>
  vector.maskedstore %line[%two], %gaps, %2 : memref<6xi32>, vector<3xi1>, vector<3xi32>
  vector.compressstore %line[%zero], %gaps, %lanes : memref<6xi32>, vector<3xi1>, vector<3xi32>
  %all = vector.load %line[%zero] : memref<6xi32>, vector<6xi32>
  vector.print %all : vector<6xi32>
  return
}

func.func @transfers(%zero: index, %one: index, %two: index) {
  %grid = memref.get_global @grid : memref<3x4xf32>
  %pad = arith.constant -1.0 : f32
  %past = vector.transfer_read %grid[%one, %two], %pad : memref<3x4xf32>, vector<3x3xf32>
  vector.print %past : vector<3x3xf32>
  %column = vector.transfer_read %grid[%one, %one], %pad {permutation_map = affine_map<(i, j) -> (i)>} : memref<3x4xf32>, vector<3xf32>
  vector.print %column : vector<3xf32>
  %mask = vector.create_mask %one, %two : vector<2x3xi1>
  %turned = vector.transfer_read %grid[%zero, %one], %pad, %mask {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<3x4xf32>, vector<3x2xf32>
  vector.print %turned : vector<3x2xf32>
  %repeated = vector.transfer_read %grid[%one, %two], %pad {in_bounds = [false, true], permutation_map = affine_map<(i, j) -> (j, 0)>} : memref<3x4xf32>, vector<3x2xf32>
  vector.print %repeated : vector<3x2xf32>
  vector.transfer_write %turned, %grid[%one, %zero] : vector<3x2xf32>, memref<3x4xf32>
  vector.transfer_write %column, %grid[%zero, %two] {permutation_map = affine_map<(i, j) -> (i)>} : vector<3xf32>, memref<3x4xf32>
  %whole = vector.type_cast %grid : memref<3x4xf32> to memref<vector<3x4xf32>>
  %all = memref.load %whole[] : memref<vector<3x4xf32>>
  vector.print %all : vector<3x4xf32>
  return
}

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %m = arith.constant dense<[[1, 2, 3], [4, 5, -6]]> : vector<2x3xi32>
  %v = arith.constant dense<[7, -8, 9]> : vector<3xi32>
  %x = arith.constant 11 : i32
  call @shapes(%m, %v, %x, %one, %two) : (vector<2x3xi32>, vector<3xi32>, i32, index, index) -> ()
  call @reductions(%v, %x) : (vector<3xi32>, i32) -> ()
  call @memory(%zero, %one, %two) : (index, index, index) -> ()
  call @transfers(%zero, %one, %two) : (index, index, index) -> ()
  %half = arith.constant 1.5 : f16
  %brain = arith.constant -2.5 : bf16
  vector.print %half : f16 punctuation <comma>
  vector.print %brain : bf16 punctuation <no_punctuation>
  vector.print punctuation <open>
  vector.print str "a \"quoted\" line\n"
  vector.print punctuation <close>
  vector.print
  return
}
