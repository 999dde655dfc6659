- id: memwarden
  name: memwarden check
  description: Fail if a committed MEMORY.md is close to being cut by Claude Code.
  entry: memwarden check
  args: [--client-version, latest]
  language: python
  files: (^|/)MEMORY\.md$
