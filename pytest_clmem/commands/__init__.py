"""The subcommands of `clmem`. Each module has `add_arguments(parser)` and `run(args)`."""
