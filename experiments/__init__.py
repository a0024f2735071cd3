"""The experiments of the DLN and DNSR papers. See docs/experiments.md."""
