"""Training. Only `loop` and what it imports need torch, so the window starts without it."""
