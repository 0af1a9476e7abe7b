"""The study's side of `optimize`: what is stored, and what its sampler is shown."""
