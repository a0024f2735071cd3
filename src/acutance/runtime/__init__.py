"""Running models: cards, the catalog, engines, tiling and the upscale pipeline."""
