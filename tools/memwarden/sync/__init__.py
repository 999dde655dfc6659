"""`merge`, `export` and `import`: memory between stores and between machines."""
