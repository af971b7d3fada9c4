"""PYP-IP as published: each community's arcs pick their columns from a pattern η_j ~ Dirichlet(β, …, β).

With the patterns integrated out, and a^(n) the rising factorial,

    p(X | z, β) = Π_j Π_s β^(N_js) / (Lβ)^(T_j)
"""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from pypyip_jax.model.arcs import Arcs, Columns
from pypyip_jax.model.counts import cell_histogram, cells, count_table, histogram, sizes_and_totals
from pypyip_jax.model.hyperparameters import UNIT_GAMMA, Hyperparameter, Hyperparameters
from pypyip_jax.model.likelihood import Labels, Likelihood
from pypyip_jax.model.special import LogRisings, log_rising
from pypyip_jax.model.stores.block_counts import BlockCounts
from pypyip_jax.model.stores.block_layout import lay_out
from pypyip_jax.model.stores.cell_cuts import CellCuts
from pypyip_jax.model.stores.cell_lists import CellLists
from pypyip_jax.model.stores.cell_merges import CellMerges
from pypyip_jax.model.stores.count_table import CountTable

MEANING = "The smaller β is, the fewer partners a community's links fall on."
FIRST_BETA = 0.05  # a small β makes chance overlaps count, which seeds communities
KICK_BETA_FACTORS = 1, 1, 1, 0.5, 2
# A parallel pass holds the evidence of a block's strips by slot.
PASS_BYTES_PER_ARC_AND_SLOT = 0.3


class Paper(Likelihood):
    """The model of Wang and Li (2021), which groups vertices by whom they link to.

    Each community's arcs pick their columns from a pattern η_j ~ Dirichlet(β, …, β), which is integrated out. Its one
    hyperparameter is `beta`. It is the default of every `likelihood` argument.
    """

    name = "paper"
    hyperparameters: ClassVar = {
        "beta": Hyperparameter(UNIT_GAMMA, 1.0, "β", (1e-9, 1e6), (1e-6, math.inf), (-14, -14, 7), MEANING)
    }
    description = ""
    is_generative, needs_tails = True, False
    # The stores of the counts N_js, which a variant of this model may refine.
    Table, Lists, Blocks, Cuts, Merges = CountTable, CellLists, BlockCounts, CellCuts, CellMerges

    def summarise(self, arcs: Arcs, labels: Labels, capacity: int) -> Any:
        counts = cell_histogram(arcs, cells(arcs, labels, capacity), arcs.weights)
        return counts, histogram(sizes_and_totals(arcs, labels, capacity)[1], arcs.total_bound), arcs.all_columns

    def log_marginal(self, statistics: Any, hyperparameters: Hyperparameters) -> LogRisings:
        counts, totals, columns = statistics
        mass = self.mass(0, columns, hyperparameters)
        return LogRisings((hyperparameters.beta, *counts), (mass, totals.values, -totals.frequencies))

    def log_normaliser(self, sizes: Any, totals: Any, columns: Columns, hyperparameters: Hyperparameters) -> Any:
        return -log_rising(self.mass(sizes, columns, hyperparameters), totals)

    def log_joining(
        self, sizes: Array, totals: Array, degree: Array, columns: Columns, hyperparameters: Hyperparameters
    ) -> Array:
        return -log_rising(totals.astype(hyperparameters.dtype) + self.mass(sizes, columns, hyperparameters), degree)

    def visit_store(
        self, arcs: Arcs, labels: Labels, capacity: int | None, hyperparameters: Hyperparameters, slots_per_tick: float
    ) -> CountTable | CellLists:
        if capacity is None:
            return self.Lists(arcs, labels, hyperparameters, slots_per_tick)
        return self.Table(counts=count_table(arcs, labels, capacity, arcs.count_bits))

    def block_layout(self, arcs: Arcs, members: np.ndarray, *, exact: bool) -> tuple[Any, Any]:
        return lay_out(arcs, members, exact=exact)[:2]

    def block_store(self, arcs: Arcs, labels: Labels, capacity: int) -> BlockCounts:
        return self.Blocks(counts=count_table(arcs, labels, capacity))

    def cut_store(self, arcs: Arcs, labels: Labels, capacity: int) -> CellCuts:
        return self.Cuts(arcs, labels, capacity)

    def merge_store(self, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> CellMerges:
        return self.Merges(arcs, labels, hyperparameters)

    def bytes_per_slot(self, arcs: Arcs, *, on_cpu: bool) -> float:
        if on_cpu:
            return len(arcs.column_starts) * arcs.count_bits / 8
        return 4 * len(arcs.column_starts) + PASS_BYTES_PER_ARC_AND_SLOT * len(arcs.heads)

    def concentrations(self, hyperparameters: Hyperparameters) -> tuple[Any, Any]:
        return hyperparameters.beta, hyperparameters.beta

    def mass(self, sizes: Any, columns: Columns, hyperparameters: Hyperparameters) -> Any:
        return columns.total * hyperparameters.beta

    def draw_columns(
        self, key: PRNGKeyArray, communities: Array, columns: int, column_labels: Any, hyperparameters: Hyperparameters
    ) -> tuple[Array, Array]:
        mass = jnp.full(communities.shape, columns * hyperparameters.beta)
        return mass, jax.random.randint(key, communities.shape, 0, columns, jnp.int32)

    def first_guess(self, *, fine: bool) -> dict[str, Any]:
        return dict.fromkeys(self.hyperparameters, 1.0 if fine else 0.1)

    def search_start(self, arcs: Arcs, generator: np.random.Generator, *, fine: bool) -> dict[str, Any]:
        # For a fine start, Lβ is a vertex's arcs.
        return {"beta": len(arcs.heads) / int(arcs.vertex_count) / int(arcs.all_columns.total) if fine else FIRST_BETA}

    def kicked(self, hyperparameters: Hyperparameters, generator: np.random.Generator) -> Hyperparameters:
        return hyperparameters.replace(beta=hyperparameters.beta * generator.choice(KICK_BETA_FACTORS))

    def fine_start_work(self, arcs: Arcs) -> float:
        links = np.diff(np.asarray(arcs.column_starts)).astype(float)
        return links @ links

    def structureless(self, vertices: int) -> list[np.ndarray]:
        return [np.arange(vertices, dtype=np.int32)]  # with a large β, it wins where degrees are even


PAPER = Paper()
