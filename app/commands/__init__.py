"""One module for each subcommand. Each imports heavy libraries only when it runs."""
