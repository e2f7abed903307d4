- name: T-1 (8fbcf527)
  paths:
  - src/orders/db.py
  include:
  - records/rules/large-refunds
  - ADR-0007
  - commit:aa4a3845e9d4
  budget: 4000
