"""Background-aware foreground exclusion (BFE): a photo and a mask become a scene."""
