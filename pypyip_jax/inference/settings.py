"""How a fit runs: the options, their limits, and defaults that suit the network and the device."""

import numbers
from typing import Any, Literal, NamedTuple

import numpy as np
from numpyro.infer import HMC, NUTS

from pypyip_jax.errors import InputError
from pypyip_jax.inference.backend import Backend
from pypyip_jax.kernels.slice import Slice

INNER_KERNELS = {"slice": Slice, "nuts": NUTS, "hmc": HMC}
USUAL_CHAINS = 4
MOST_CHAINS = 10_000
MOST_RECORDED_DRAWS = 20_000_000


class Settings(NamedTuple):
    """None asks for the default."""

    seed: int = 0
    chains: int | None = None
    draws: int | None = None
    warmup: int | None = None
    start: Literal["search", "random"] = "search"
    hyperparameter_kernel: Literal["slice", "nuts", "hmc"] = "slice"
    split_merge: bool = True
    device: Literal["cpu", "gpu"] | None = None
    communities: int | None = None

    def checked(self) -> "Settings":
        """The same as plain Python values, or a message that names the option at fault."""
        check_choice("start", self.start, ["search", "random"])
        check_choice("hyperparameter_kernel", self.hyperparameter_kernel, list(INNER_KERNELS))
        check_choice("split_merge", self.split_merge, [True, False])
        check_choice("device", self.device, [None, "cpu", "gpu"])
        least = {"chains": 1, "draws": 0, "warmup": 0, "communities": 1}
        given = {name: value for name in least if (value := getattr(self, name)) is not None}
        counts: dict[str, Any] = {name: whole_number(name, value, least[name]) for name, value in given.items()}
        chains = counts.get("chains", USUAL_CHAINS)
        if chains > MOST_CHAINS or chains * counts.get("draws", 0) > MOST_RECORDED_DRAWS:
            raise InputError(f"A fit is limited to {MOST_CHAINS:,} chains, and {MOST_RECORDED_DRAWS:,} draws in all.")
        if whole_number("seed", self.seed, 0) >= 2**63:
            raise InputError("`seed` must be below 2**63.")
        if self.start == "random" and self.draws == 0:
            raise InputError("A random start finds its best partition among its draws, so it needs `draws` above 0.")
        return self._replace(seed=int(self.seed), split_merge=bool(self.split_merge), **counts)

    def with_defaults(self, backend: Backend) -> "Settings":
        """Defaults follow the network's size and the kind of device, never the clock or the number of cores."""
        draws = default_draws(backend) if self.draws is None else self.draws
        on_cpu, fewest = (USUAL_CHAINS, USUAL_CHAINS) if draws else (2, 1)
        chains = int(np.clip(4e6 // backend.work, fewest, 8)) if backend.parallel else on_cpu
        chains += -chains % backend.workers
        warmup = draws // 2 if self.warmup is None else self.warmup
        return self._replace(chains=self.chains or chains, draws=draws, warmup=warmup if draws else 0)


def default_draws(backend: Backend) -> int:
    """Of each chain."""
    return int(np.clip((2e9 if backend.parallel else 8e7) // backend.work // 100 * 100, 200, 1000))


def check_choice(name: str, value: Any, allowed: list) -> None:
    """Refuse an option that is none of those allowed."""
    if not (value is None or np.isscalar(value)) or value not in allowed:
        raise InputError(f"`{name}` is {' or '.join(map(repr, allowed))}, not {value!r}.")


def whole_number(name: str, value: Any, least: int) -> int:
    """Refuse an option that is no whole number, or is too small."""
    if not (isinstance(value, numbers.Integral) and int(value) >= least):
        raise InputError(f"`{name}` must be a whole number, {least} or more, not {value!r}.")
    return int(value)
