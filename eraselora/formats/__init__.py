"""Bytes in and out: photos, masks, clips, scenes and adapters."""
