from . import compress as compress
