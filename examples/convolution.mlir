// A dense 3x3 filter slides over a sparse image, and the responses are summed where they are positive.

#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>

func.func @response(%image: tensor<10x10xf32, #DCSR>, %filter: tensor<3x3xf32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %blank = arith.constant dense<0.0> : tensor<8x8xf32>
  %map = linalg.conv_2d ins(%image, %filter : tensor<10x10xf32, #DCSR>, tensor<3x3xf32>)
                        outs(%blank : tensor<8x8xf32>) -> tensor<8x8xf32>
  %start = arith.constant dense<0.0> : tensor<f32>
  %total = linalg.reduce ins(%map : tensor<8x8xf32>) outs(%start : tensor<f32>) dimensions = [0, 1]
    (%x: f32, %sum: f32) {
      %positive = arith.maximumf %x, %zero : f32
      %next = arith.addf %sum, %positive : f32
      linalg.yield %next : f32
    }
  return %total : tensor<f32>
}
