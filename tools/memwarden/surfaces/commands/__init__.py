"""One module a command. Each has its help as its docstring, `flags(parser)` and `main(run, args)`."""
