"""The command line: parsing and rendering, with no mathematics. A command is a function; `app.COMMANDS` lists them.

Every module here is imported for --help, so each imports polars, NumPy and the library inside its functions.
"""

from fewfit.cli.app import main

__all__ = ["main"]
