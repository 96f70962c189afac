"""The workspaces of our own assemblies. That of insertion is `sparse_tensor.expand`."""
