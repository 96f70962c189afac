func.func @main(%weight: f64) -> f64 {
  %low = arith.constant 10.0 : f64
  %high = arith.constant 20.0 : f64
  %point = toy.lerp %low to %high by %weight clamped : f64
  return %point : f64
}
