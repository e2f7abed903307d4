- id: contextgate
  name: contextgate
  description: Hold the staged change and its commit message against the records that bind it.
  # pre-commit adds the message's file as the last argument, after any `args` of the user's.
  entry: python -I -m contextgate.cli.commit_msg
  language: python
  stages: [commit-msg]
  always_run: true
