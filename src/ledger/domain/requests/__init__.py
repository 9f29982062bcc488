"""What agents and people ask for: proposals and signed commands, and how a proposal is classed."""
