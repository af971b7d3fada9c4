"""What starts samplers: fitting, extending, cutting, holding links out and choosing a model."""
