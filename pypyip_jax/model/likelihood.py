"""`Likelihood`, the interface of a model. Nothing outside a model's own file asks which model it is.

Every model has the Pitman–Yor prior on partitions, and a log-likelihood of the form

    w · Σ_j [ evidence_j + normaliser(n_j, T_j) ]

for communities j of n_j vertices and T_j arcs. The kernels keep n and T. The evidence comes from statistics that the
model keeps in *stores* of its own, one for each way in which the kernels walk through a partition.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from pypyip_jax.model.arcs import Arcs, Columns
from pypyip_jax.model.hyperparameters import PARTITION, Hyperparameter, Hyperparameters, Priors
from pypyip_jax.model.predictor import Predictor
from pypyip_jax.model.pytree import Pytree
from pypyip_jax.model.urns import compiled_urns
from pypyip_jax.network.columns import Evidence

Labels = Int[Array, "vertices"]


class Likelihood(Pytree, ABC):
    """The interface of a model of the arcs, given the partition.

    To write one, subclass `SumsLikelihood`, which brings its stores. In general the log-likelihood has the form

        w · Σ_j [ evidence_j + normaliser(n_j, T_j) ]

    for communities j of n_j vertices and T_j arcs. The evidence comes from statistics that the model keeps in *stores*,
    one for each way in which the kernels walk through a partition. An instance is a pytree of its attributes.

    Attributes:
        name: What `Fit.model` and a saved fit call the model; by default the name of its class.
        hyperparameters: The model's own, by name; α and θ belong to every model.
        description: A sentence for the methods paragraph.
        needs_tails: Whether the model asks which vertex each column is about.
        is_generative: Whether networks can be drawn from the prior.
        predictor: What gives patterns, link scores, placing and replicates; by default urns with `concentrations`.
        most_weight_classes: The most classes of positive weight that the model affords.
        links_inward: Whether communities keep links inside, so that the search and the chains move linked clusters.
            Only a `SumsLikelihood` may set it.
        seeded_by: Models whose searches give this one a new start when it has found no structure.
        cheap_fine_start: The `fine_start_work` below which a search always tries one community for each vertex.
    """

    name: ClassVar[str]
    hyperparameters: ClassVar[dict[str, Hyperparameter]] = {}
    description: ClassVar[str] = "In place of its likelihood we used one of our own."
    needs_tails: ClassVar[bool] = True
    is_generative: ClassVar[bool] = False
    predictor: ClassVar[type[Predictor]] = Predictor
    most_weight_classes: ClassVar[int] = 2
    links_inward: ClassVar[bool] = False
    seeded_by: ClassVar[Sequence["Likelihood"]] = ()
    cheap_fine_start: ClassVar[float] = 0

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", cls.__name__)

    def for_evidence(self, evidence: Evidence) -> Likelihood:
        """This model with whatever it takes as given of a network, such as its layers and degrees."""
        return self

    # Priors

    @property
    def declared(self) -> dict[str, Hyperparameter]:
        """Every hyperparameter of the model, α and θ included."""
        return PARTITION | self.hyperparameters

    def priors(self, given: Priors | None = None) -> Priors:
        """A prior for every hyperparameter: those `given`, and the model's defaults for the rest."""
        chosen = {} if given is None else vars(given)
        self.check(given)
        return Priors(**{name: chosen.get(name, declared.prior) for name, declared in self.declared.items()})

    def check(self, values: Hyperparameters | Priors | None, arcs: Arcs | None = None) -> None:
        """Refuse hyperparameters, priors or arcs that were made for another model."""
        if values is not None and (unknown := vars(values).keys() - self.declared.keys()):
            raise ValueError(f"The {self.name} model has no {min(unknown)}. Give the `likelihood` that has.")
        if arcs is not None and self.needs_tails and not arcs.has_tails:
            raise ValueError(f"The {self.name} model needs a square matrix, or `own_columns` in `Arcs.from_matrix`.")

    # The density

    @abstractmethod
    def summarise(self, arcs: Arcs, labels: Labels, capacity: int) -> Any:
        """The statistics of a partition that `log_marginal` needs, as a pytree."""

    @abstractmethod
    def log_marginal(self, statistics: Any, hyperparameters: Hyperparameters) -> Any:
        """The log-likelihood log p(X | z, hyperparameters) from `summarise`'s statistics: a number or `LogRisings`."""

    def power(self, columns: Columns) -> Any:
        """The power w to which the likelihood is raised; by default 1. `columns.power` counts each link once."""
        return 1

    def log_normaliser(self, sizes: Any, totals: Any, columns: Columns, hyperparameters: Hyperparameters) -> Any:
        """The part of a community's log-likelihood that depends only on its numbers of vertices and arcs."""
        return 0

    def log_joining(
        self, sizes: Array, totals: Array, degree: Array, columns: Columns, hyperparameters: Hyperparameters
    ) -> Any:
        """The change in `log_normaliser` when a vertex with `degree` arcs joins."""
        joined = self.log_normaliser(sizes + 1, totals + degree, columns, hyperparameters)
        return joined - self.log_normaliser(sizes, totals, columns, hyperparameters)

    # Stores. `model.stores.interfaces` says what each does.

    @abstractmethod
    def visit_store(
        self, arcs: Arcs, labels: Labels, capacity: int | None, hyperparameters: Hyperparameters, slots_per_tick: float
    ) -> Any:
        """The `VisitStore` of a sweep that moves one vertex at a time.

        Args:
            arcs: The network.
            labels: The partition, numbered from 0 with no gaps.
            capacity: The number of slots, or None for room for any number of communities.
            hyperparameters: The values for this sweep.
            slots_per_tick: `Sequential`'s cost of thinning, which a store may ignore.
        """

    @abstractmethod
    def block_layout(self, arcs: Arcs, members: np.ndarray, *, exact: bool) -> tuple[Any, Any]:
        """Prepare the arcs for the `BlockStore`, once, on the host.

        Args:
            arcs: The network.
            members: The vertices of each block, as blocks × positions, with −1 as padding.
            exact: Whether a member must see the moves of those before it in its block.

        Returns:
            A pytree whose leading axis is the block, and a pytree that all blocks share.
        """

    @abstractmethod
    def block_store(self, arcs: Arcs, labels: Labels, capacity: int) -> Any:
        """The `BlockStore` of a sweep that moves a block of vertices at a time."""

    @abstractmethod
    def cut_store(self, arcs: Arcs, labels: Labels, capacity: int) -> Any:
        """The `CutStore` that splits and merges use."""

    @abstractmethod
    def merge_store(self, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> Any:
        """The `MergeStore` that builds a hierarchy on the host."""

    def bytes_per_slot(self, arcs: Arcs, *, on_cpu: bool) -> float:
        """The memory that one chain's stores take for each slot of capacity."""
        return 0

    # Predictions

    @abstractmethod
    def concentrations(self, hyperparameters: Hyperparameters) -> tuple[Any, Any]:
        """The prior counts b of a community's arcs to a column, on which the default `predictor` rests.

        The next arc of community j ends in column s with chance (N_js + b_js) / (T_j + B_j). Patterns, flows, link
        scores, placing and predictive checks all follow from that.

        Returns:
            b where the column's tail is a member of the community, and b where it is not. Both are above 0.
        """

    def mass(self, sizes: Any, columns: Columns, hyperparameters: Hyperparameters) -> Any:
        """The total prior count B_j = Σ_s b_js of communities of these sizes."""
        (inside, outside), own = self.concentrations(hyperparameters), columns.layers * sizes
        return own * inside + (columns.total - own) * outside

    def draw_columns(
        self, key: PRNGKeyArray, communities: Array, columns: int, column_labels: Any, hyperparameters: Hyperparameters
    ) -> tuple[Float[Array, "arcs"], Int[Array, "arcs"]]:
        """Draw a column for an arc of each of these communities, with chances in proportion to b_js.

        Args:
            key: The source of randomness.
            communities: The community of each arc's head.
            columns: The number of columns.
            column_labels: The community of each column's tail, or −1.
            hyperparameters: The model's own.

        Returns:
            B_j and the column, for each arc.
        """
        (side_key, column_key), (inside, outside) = jax.random.split(key), self.concentrations(hyperparameters)
        order = jnp.argsort(column_labels).astype(jnp.int32)
        first, end = (jnp.searchsorted(column_labels[order], communities, side) for side in ("left", "right"))
        mass = (end - first) * inside + (columns - end + first) * outside
        stays = jax.random.uniform(side_key, communities.shape) * mass < (end - first) * inside
        low, high = jnp.where(stays, first, end), jnp.where(stays, end, first + columns)
        return mass, order[jax.random.randint(column_key, communities.shape, low, high) % columns]

    def draw_links(
        self, key: PRNGKeyArray, degrees: np.ndarray, labels: np.ndarray, hyperparameters: Hyperparameters
    ) -> Any:
        """The sources and targets of a new network with this partition. By default each vertex sends `degrees` arcs."""
        heads = np.repeat(np.arange(len(degrees)), degrees)
        return heads, compiled_urns(key, self, labels, heads, len(degrees), hyperparameters, None, labels)

    # Advice for the search, which changes no probability

    def first_guess(self, *, fine: bool) -> dict[str, Any]:
        """The model's hyperparameters from which to maximise; `fine` if most vertices are alone."""
        return {name: declared.start for name, declared in self.hyperparameters.items()}

    def search_start(self, arcs: Arcs, generator: np.random.Generator, *, fine: bool) -> dict[str, Any]:
        """The model's hyperparameters at the start of one chain's search; `fine` if every vertex starts alone."""
        return self.first_guess(fine=fine)

    def kicked(self, hyperparameters: Hyperparameters, generator: np.random.Generator) -> Hyperparameters:
        """The hyperparameters, by chain, perturbed so that the search can leave a local optimum."""
        return hyperparameters

    def revived(self, hyperparameters: Hyperparameters, communities: Any, vertices: int) -> Hyperparameters:
        """The maximising hyperparameters, by chain, moved off any value that would forbid every move of the search."""
        return hyperparameters

    def fine_start_work(self, arcs: Arcs) -> float:
        """The cost of a sequential sweep that starts with every vertex alone, in statistics read."""
        return float(arcs.vertex_count) ** 2

    def structureless(self, vertices: int) -> list[np.ndarray]:
        """The partitions, beside one community for all, that mean "no structure" under this model."""
        return []
