"""Evidence for hardware decisions. The names in `__all__` are the public Python interface."""

import lazy_loader

__version__ = "0.1.0"

# The names stand in __init__.pyi, for type checkers too. Each is loaded on first use, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
