"""Background-aware reconstruction with subtype aggregation (BRSA): adapt a diffusion model, then sample."""
