# A user's `args` replace a hook's own, so all that a hook needs is in its `entry`.
- id: memwarden
  name: memwarden check
  description: Fail if a committed MEMORY.md is close to being cut by Claude Code.
  entry: memwarden check --client-version latest --no-config
  language: python
  files: (^|/)MEMORY\.md$
- id: memwarden-lint
  name: memwarden lint
  description: Fail if a committed store links to a note that is not there.
  entry: memwarden lint --client-version latest --no-config .
  language: python
  pass_filenames: false
  always_run: true  # removing a note is a change too, and names no file
