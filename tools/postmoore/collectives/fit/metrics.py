"""The names under which collectives.fit reports its errors and its parameters."""

from postmoore.models.fabric.facet import PARAMETERS

FIT = "fit"
FITTED = PARAMETERS | {"eager_limit": "B"}
METRIC_OF = {name: name + {"s": "_s", "B": "_bytes", "B/s": "_bytes_per_s"}[unit] for name, unit in FITTED.items()}

ERRORS = ("points", "median_error_percent", "worst_error_percent", "log_log_error_percent", "spread_percent")
