"""A fit as ArviZ's groups. ArviZ's two generations differ only here."""

from typing import Any

import numpy as np

from pypyip_jax.inference.record import arviz_groups
from pypyip_jax.posterior.diagnostics import import_arviz



