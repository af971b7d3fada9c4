"""Everything that starts a sampler: fitting, extending, cutting, holding links out and choosing a model."""
