"""What a running service tells its operators: metrics, logs, traces, health, and why it will not start."""
