from . import collectives as collectives
from . import compress as compress
