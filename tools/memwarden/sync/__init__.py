"""`sync`, `merge`, `export` and `import`: between machines and stores."""
