from . import collectives as collectives
from . import compress as compress
from . import noc as noc
