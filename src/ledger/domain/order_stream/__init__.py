"""An order's events, the state that they add up to, and the verdict that is read from it."""
