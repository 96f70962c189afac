func.func @asked_twice(%n: i2, %a: i32, %b: i32) -> i32 {
  cf.switch %n : i2, [default: ^other, 1: ^one]
^one:
  %sum = arith.addi %a, %b : i32
  cf.switch %n : i2, [default: ^end(%a : i32), 1: ^end(%sum : i32)]
^other:
  %product = arith.muli %a, %b : i32
  cf.switch %n : i2, [default: ^end(%product : i32), 0: ^end(%b : i32), 1: ^end(%a : i32)]
^end(%r: i32):
  return %r : i32
}

// -----

func.func @never_there(%a: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %negative = arith.cmpi slt, %a, %zero : i32
  cf.cond_br %negative, ^trap, ^end
^trap:
  ub.unreachable
^end:
  return %a : i32
}

// -----

llvm.func @fields(%p: !llvm.ptr, %bits: i64) -> i1 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  %four = llvm.mlir.constant(4 : i32) : i32
  %sixteen = llvm.shl %one, %four : i32
  %index = llvm.or %sixteen, %one : i32
  %same = llvm.getelementptr %p[%zero] : (!llvm.ptr, i32) -> !llvm.ptr, i64
  %q = llvm.getelementptr %same[%index] : (!llvm.ptr, i32) -> !llvm.ptr, f64
  %pair = llvm.bitcast %bits : i64 to vector<2xi32>
  %f = llvm.bitcast %pair : vector<2xi32> to f64
  llvm.store %f, %q : f64, !llvm.ptr
  %differs = llvm.icmp "ne" %bits, %bits : i64
  llvm.return %differs : i1
}

// -----

llvm.func @members(%x: i64) -> i64 {
  %zeros = llvm.mlir.zero : !llvm.struct<(i64, i64)>
  %pair = llvm.insertvalue %x, %zeros[0] : !llvm.struct<(i64, i64)>
  %second = llvm.extractvalue %pair[1] : !llvm.struct<(i64, i64)>
  %sum = llvm.add %second, %x : i64
  llvm.return %sum : i64
}
