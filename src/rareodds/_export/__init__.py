"""A fitted model as a file, as SQL or as ONNX."""
