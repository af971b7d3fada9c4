"""The package's version, where any module can read it."""

__version__ = "0.2.0.dev0"
