"""Loading models and placing them, and the diffusion backbones."""
