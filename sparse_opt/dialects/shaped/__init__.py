"""What the tensor and memref dialects share: sizes, slices and reshapes."""
