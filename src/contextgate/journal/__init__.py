"""The durable store: ledger entries, approvals, packets, verdicts and runs."""
