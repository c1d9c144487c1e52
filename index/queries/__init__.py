"""Questions about one snapshot. Each takes an `Index` first, and is safe to call from any thread."""
