"""PostgreSQL: streams, projections, erasable personal data and work queues."""
