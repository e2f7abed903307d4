- name: the ledger's protocol
  paths: [src/contextgate/actions/]
  include: [ADR-2]
  exclude: [ADR-5]
- name: a new migration
  paths: [migrations/versions/9999_next.py]
  include: [ADR-4]
  budget: 1000
- name: a traceback in the budget
  text: 'File "/usr/lib/python3/site-packages/contextgate/packets/budget.py", line 30, in fit'
  include: [ADR-5]
