"""The `decal` command, and the subcommands that span several stages."""
