"""The SQL that the layers above need, by what it is about. Each function runs on its caller's connection."""
