"""The tab about the paper: methods side by side on a photo and on the miniature, and the claims."""
