"""Tajo and its peers as whole processes against the sandbox. Run `python -m benchmarks -h`."""
