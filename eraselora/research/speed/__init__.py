"""eraselora bench speed: this program beside the straightforward way to do the same."""
