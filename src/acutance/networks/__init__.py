"""The networks, as torch modules. Enlarging on a CPU never imports this package."""
