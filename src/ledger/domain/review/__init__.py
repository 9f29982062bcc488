"""What people decide: signed commands before the money moves, and audits after."""
