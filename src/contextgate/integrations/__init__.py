"""One-line protection for coding agents and agent frameworks."""
