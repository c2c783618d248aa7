"""`python -m decal` is the `decal` command."""

from decal.commands.main import main

main()
