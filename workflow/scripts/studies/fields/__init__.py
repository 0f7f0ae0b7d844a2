"""The `fields` study: `infer` on snapshots of high-dimensional systems."""
