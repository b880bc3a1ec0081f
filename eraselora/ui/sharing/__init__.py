"""Share links: their store, and the page that they open."""
