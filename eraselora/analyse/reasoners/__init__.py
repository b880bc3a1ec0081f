"""The multimodal models that name what is in a photo."""
