"""How a fit runs: the options and their limits."""

from typing import Any, Literal, NamedTuple

from pypyip_jax.errors import InputError
from pypyip_jax.options import check_choice, whole_number

USUAL_CHAINS = 4
MOST_CHAINS = 10_000
MOST_RECORDED_DRAWS = 20_000_000


class Settings(NamedTuple):
    """The options of a run. None asks for a default that suits the network and the device."""

    seed: int = 0
    chains: int | None = None
    draws: int | None = None
    warmup: int | None = None
    start: Literal["search", "random"] = "search"
    hyperparameter_kernel: Literal["slice", "nuts", "hmc"] = "slice"
    split_merge: bool = True
    device: Literal["cpu", "gpu"] | None = None
    communities: int | None = None
    most_draws: int | None = None  # if the draws adapt: their cap, which is lowered to `draws` when they end

    @property
    def may_grow(self) -> bool:
        """Whether the diagnostics may yet ask for more than `draws`."""
        return (self.most_draws or 0) > (self.draws or 0)

    def checked(self) -> Settings:
        """These settings as plain Python values, or a message that names the option at fault."""
        check_choice("start", self.start, ["search", "random"])
        check_choice("hyperparameter_kernel", self.hyperparameter_kernel, ["slice", "nuts", "hmc"])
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
