"""The `acutance` command. Each module is one subcommand, and imports its work only when run."""
