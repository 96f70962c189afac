func.func @parts(%n: index, %m: index) -> (vector<5xi1>, vector<5xi1>, vector<5x3xi1>, vector<2x3xi1>, vector<2x2xi1>) {
  %two = arith.constant 2 : index
  %rows = vector.create_mask %two, %m : vector<3x5xi1>
  %inside = vector.extract %rows[1] : vector<5xi1> from vector<3x5xi1>
  %outside = vector.extract %rows[2] : vector<5xi1> from vector<3x5xi1>
  %both = vector.create_mask %n, %m : vector<3x5xi1>
  %turned = vector.transpose %both, [1, 0] : vector<3x5xi1> to vector<5x3xi1>
  %cut = vector.extract_strided_slice %both {offsets = [1, 2], sizes = [2, 3], strides = [1, 1]} : vector<3x5xi1> to vector<2x3xi1>
  %fixed = vector.constant_mask [2, 4] : vector<3x5xi1>
  %corner = vector.extract_strided_slice %fixed {offsets = [1, 3], sizes = [2, 2], strides = [1, 1]} : vector<3x5xi1> to vector<2x2xi1>
  return %inside, %outside, %turned, %cut, %corner : vector<5xi1>, vector<5xi1>, vector<5x3xi1>, vector<2x3xi1>, vector<2x2xi1>
}

// -----

func.func @lanes_below(%n: index) -> (vector<3xi1>, vector<3xi1>, vector<3xi1>, vector<6xi1>) {
  %lanes = vector.step : vector<3xindex>
  %two = arith.constant dense<2> : vector<3xindex>
  %all = arith.cmpi ule, %lanes, %two : vector<3xindex>
  %none = arith.cmpi ugt, %lanes, %two : vector<3xindex>
  %some = arith.cmpi ult, %lanes, %two : vector<3xindex>
  %one = arith.constant 1 : index
  %column = vector.create_mask %n, %one : vector<6x1xi1>
  %row = vector.shape_cast %column : vector<6x1xi1> to vector<6xi1>
  return %all, %none, %some, %row : vector<3xi1>, vector<3xi1>, vector<3xi1>, vector<6xi1>
}

// -----

func.func @one_masked_lane(%v: vector<1xi32>, %start: i32, %mask: vector<1xi1>) -> i32 {
  %sum = vector.mask %mask { vector.reduction <mul>, %v, %start : vector<1xi32> into i32 } : vector<1xi1> -> i32
  return %sum : i32
}

// -----

func.func @guards(%v: vector<3xi32>, %other: vector<3xi32>, %mask: vector<3xi1>) -> (vector<3xi32>, i32) {
  %chosen = vector.mask %mask, %other { vector.yield %v : vector<3xi32> } : vector<3xi1> -> vector<3xi32>
  %all = vector.constant_mask [3] : vector<3xi1>
  %sum = vector.mask %all { vector.reduction <add>, %v : vector<3xi32> into i32 } : vector<3xi1> -> i32
  return %chosen, %sum : vector<3xi32>, i32
}

// -----

func.func @products(%a: vector<3xi32>, %b: vector<3xi32>, %c: i32, %v: vector<3x1xi32>) -> (i32, vector<3xi32>) {
  %zero = arith.constant 0 : i32
  %dot = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]} %a, %b, %zero : vector<3xi32>, vector<3xi32> into i32
  %sum = arith.addi %c, %dot : i32
  %rows = vector.multi_reduction <maxsi>, %v, %a [1] : vector<3x1xi32> to vector<3xi32>
  return %sum, %rows : i32, vector<3xi32>
}
