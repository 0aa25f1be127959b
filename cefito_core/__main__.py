"""`python -m cefito_core` is the `cefito` command."""

from cefito_core.cli.main import main

main()
