// The syntax of arith, math, complex and ub survives a trip through the generic form.
// RUN: sparse-opt %s --mlir-print-op-generic | sparse-opt | FileCheck %s

// CHECK-LABEL: func.func @forms
func.func @forms(%arg0: i32, %arg1: f32, %arg2: vector<[4]xf32>, %arg3: memref<?xi8>) {
  // CHECK-NEXT: %c-3_i8 = arith.constant -3 : i8
  %c-3_i8 = arith.constant -3 : i8
  // CHECK-NEXT: %c7 = arith.constant 7 : index
  %c7 = arith.constant 7 : index
  // CHECK-NEXT: %true = arith.constant true
  %true = arith.constant true
  // CHECK-NEXT: %cst = arith.constant {note} 2.500000e+00 : f32
  %cst = arith.constant {note} 2.500000e+00 : f32
  // CHECK-NEXT: %cst_0 = arith.constant dense<[1, 2]> : vector<2xi32>
  %cst_0 = arith.constant dense<[1, 2]> : vector<2xi32>
  // CHECK-NEXT: %cst_1 = complex.constant [1.000000e+00 : f32, 0.000000e+00 : f32] : complex<f32>
  %cst_1 = complex.constant [1.000000e+00 : f32, 0.000000e+00 : f32] : complex<f32>
  // CHECK-NEXT: %0 = arith.addi %arg0, %arg0 : i32
  %0 = arith.addi %arg0, %arg0 : i32
  // CHECK-NEXT: %1 = arith.shli %arg0, %arg0 overflow<nsw, nuw> : i32
  %1 = arith.shli %arg0, %arg0 overflow<nsw, nuw> : i32
  // CHECK-NEXT: %2 = arith.divsi %arg0, %arg0 exact : i32
  %2 = arith.divsi %arg0, %arg0 exact : i32
  // CHECK-NEXT: %3 = arith.mulf %arg1, %arg1 fastmath<nnan,ninf> {note} : f32
  %3 = arith.mulf %arg1, %arg1 fastmath<nnan,ninf> {note} : f32
  // CHECK-NEXT: %4 = arith.negf %arg2 fastmath<fast> : vector<[4]xf32>
  %4 = arith.negf %arg2 fastmath<fast> : vector<[4]xf32>
  // CHECK-NEXT: %sum, %overflow = arith.addui_extended %arg0, %arg0 : i32, i1
  %sum, %overflow = arith.addui_extended %arg0, %arg0 : i32, i1
  // CHECK-NEXT: %low, %high = arith.mulsi_extended %arg0, %arg0 : i32
  %low, %high = arith.mulsi_extended %arg0, %arg0 : i32
  // CHECK-NEXT: %5 = arith.cmpi ult, %arg0, %arg0 : i32
  %5 = arith.cmpi ult, %arg0, %arg0 : i32
  // CHECK-NEXT: %6 = arith.cmpf true, %arg2, %arg2 fastmath<nsz> : vector<[4]xf32>
  %6 = arith.cmpf true, %arg2, %arg2 fastmath<nsz> : vector<[4]xf32>
  // CHECK-NEXT: %7 = arith.select %true, %arg2, %arg2 : vector<[4]xf32>
  %7 = arith.select %true, %arg2, %arg2 : vector<[4]xf32>
  // CHECK-NEXT: %8 = arith.select %6, %arg2, %arg2 : vector<[4]xi1>, vector<[4]xf32>
  %8 = arith.select %6, %arg2, %arg2 : vector<[4]xi1>, vector<[4]xf32>
  // CHECK-NEXT: %9 = arith.trunci %arg0 overflow<nuw> : i32 to i8
  %9 = arith.trunci %arg0 overflow<nuw> : i32 to i8
  // CHECK-NEXT: %10 = arith.truncf %arg1 toward_zero fastmath<none> : f32 to f16
  %10 = arith.truncf %arg1 toward_zero fastmath<none> : f32 to f16
  // CHECK-NEXT: %11 = arith.scaling_extf %10, %arg1 : f16, f32 to f32
  %11 = arith.scaling_extf %10, %arg1 : f16, f32 to f32
  // CHECK-NEXT: %12 = arith.index_cast %arg3 : memref<?xi8> to memref<?xindex>
  %12 = arith.index_cast %arg3 : memref<?xi8> to memref<?xindex>
  // CHECK-NEXT: %13 = math.fma %arg1, %arg1, %arg1 : f32
  %13 = math.fma %arg1, %arg1, %arg1 : f32
  // CHECK-NEXT: %14 = math.fpowi %arg1, %arg0 fastmath<afn> : f32, i32
  %14 = math.fpowi %arg1, %arg0 fastmath<afn> : f32, i32
  // CHECK-NEXT: %15 = math.clampf %arg1 to [%3, %arg1] : f32
  %15 = math.clampf %arg1 to [%3, %arg1] : f32
  // CHECK-NEXT: %16 = math.isnan %arg2 : vector<[4]xf32>
  %16 = math.isnan %arg2 : vector<[4]xf32>
  // CHECK-NEXT: %sin, %cos = math.sincos %arg1 : f32
  %sin, %cos = math.sincos %arg1 : f32
  // CHECK-NEXT: %17 = complex.create %arg1, %arg1 {number = #complex.number<:f32 1.000000e+00, 2.000000e+00> : complex<f32>} : complex<f32>
  %17 = complex.create %arg1, %arg1 {number = #complex.number<:f32 1.000000e+00, 2.000000e+00> : complex<f32>} : complex<f32>
  // CHECK-NEXT: %18 = complex.abs %17 fastmath<contract> : complex<f32>
  %18 = complex.abs %17 fastmath<contract> : complex<f32>
  // CHECK-NEXT: %19 = complex.neq %17, %17 : complex<f32>
  %19 = complex.neq %17, %17 : complex<f32>
  // CHECK-NEXT: %20 = complex.powi %17, %arg0 : complex<f32>, i32
  %20 = complex.powi %17, %arg0 : complex<f32>, i32
  // CHECK-NEXT: %21 = complex.bitcast %17 : complex<f32> to i64
  %21 = complex.bitcast %17 : complex<f32> to i64
  // CHECK-NEXT: %22 = ub.poison : i32
  %22 = ub.poison : i32
  // CHECK-NEXT: arith.cmpi eq, %arg0, %arg0 : i32
  %quoted = arith.cmpi "eq", %arg0, %arg0 : i32
  // CHECK-NEXT: ub.unreachable
  ub.unreachable
}
