"""The block model with completely random measures (Herlau, Schmidt and Mørup, 2016).

Block l draws its vertices' weights w from a generalised gamma process of mass α_l and index σ. With
η_lm ~ Gamma(a, b), vertices i and j have Poisson(η_{z_i z_j} w_i w_j) links, and an edge where that is above 0.
Both w and η are integrated out. What remains of a block is α_l, the weight s_l of its vertices, the weight t_l of
those that drew no link, and an angle u_l from Zolotarev's integral for the density of t_l.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jax.scipy.stats import norm
from jaxtyping import Array, Float, PRNGKeyArray

from paper.baselines import blocks
from paper.baselines.blocks import Counts, Graph
from paper.methods import Found, Task
from pypyip_jax.kernels.slice import Slice, SliceState
from pypyip_jax.model.counts import Histogram
from pypyip_jax.model.loops import get
from pypyip_jax.model.special import log_rising

# A block's row holds log α, log s, log(t / α) and logit(u / π). Empty slots hold candidates from this normal.
CANDIDATE_MEAN, CANDIDATE_SPREAD = np.array([-1.5, -2.5, -0.5, -0.5]), np.array([1.5, 2.0, 1.0, 1.2])
WALKS_PER_BLOCK, LOG_STEP_RANGE = 20, (-5.0, 0.5)
SWEEPS_PER_UPDATE = 5  # of σ, a and b, which cost more than a sweep
STEPS_BEFORE_THE_FIRST_SWEEP = 50
DEGREES_AT_A_TIME = 512
SIGMA_MARGIN = 1e-3  # nearer to 0 or 1, the density of t is lost in rounding


class Parameters(NamedTuple):
    """σ is uniform, and a and b are Gamma(1, 1)."""

    sigma: Array
    a: Array
    b: Array

    @classmethod
    def of(cls, free: Float[Array, "3"]) -> Parameters:
        return cls(SIGMA_MARGIN + (1 - 2 * SIGMA_MARGIN) * jax.nn.sigmoid(free[0]), *jnp.exp(free[1:]))

    def log_prior(self) -> Array:
        """Of the unconstrained values."""
        slope = (self.sigma - SIGMA_MARGIN) * (1 - SIGMA_MARGIN - self.sigma) * self.a * self.b
        return jnp.log(slope) - self.a - self.b

    def log_block(self, row: Float[Array, "... 4"], size: Array, degree: Array) -> Array:
        """The density of a block's row and vertices, apart from its links and from a factor for each vertex."""
        log_mass, log_seen, shape = row[..., 0], row[..., 1], degree - size * self.sigma
        return size * log_mass + shape * log_seen - jnp.exp(log_seen) - gammaln(shape) + log_unseen(row, self.sigma)

    def log_rates(self, links: Array, exposure: Array) -> Array:
        """The links between two blocks, with η integrated out."""
        return log_rising(self.a, links) - self.a * jnp.log1p(exposure / self.b) - links * jnp.log(self.b + exposure)


class Conditional(NamedTuple):
    """What a sweep needs of the rows, which it leaves as they are."""

    sigma: Array
    a: Array
    log_mass: Float[Array, "slots"]
    log_seen: Float[Array, "slots"]
    log_opening: Float[Array, "slots"]  # the row's density as a block's over that as a candidate's
    log_idle: Float[Array, "slots slots"]  # the chance of no link between two blocks
    log_exposure: Float[Array, "slots slots"]

    @classmethod
    def of(cls, parameters: Parameters, rows: Float[Array, "slots 4"]) -> Conditional:
        exposure, candidate = exposures(rows), norm.logpdf(rows, CANDIDATE_MEAN, CANDIDATE_SPREAD).sum(axis=1)
        idle, log_exposure = parameters.log_rates(jnp.zeros(()), exposure), jnp.log(parameters.b + exposure)
        opening = log_unseen(rows, parameters.sigma) - jnp.exp(rows[:, 1]) + idle.diagonal() - candidate
        parts = parameters.sigma, parameters.a, rows[:, 0], rows[:, 1], opening, idle, log_exposure
        return cls(*(part.astype(jnp.float32) for part in parts))

    def log_seat(self, counts: Counts, degree: Array) -> Float[Array, "slots"]:
        empty, own = counts.sizes == 0, degree.astype(jnp.float32) - self.sigma
        opening = self.log_opening - jnp.log(empty.sum(dtype=jnp.float32)) - gammaln(own)
        joining = -log_rising(jnp.where(empty, 1, counts.degrees - counts.sizes * self.sigma), own)
        return self.log_mass + own * self.log_seen + jnp.where(empty, opening, joining)

    def log_apart(self, counts: Counts, block: Array) -> tuple[Float[Array, "slots"], Float[Array, "slots"]]:
        """A vertex leaves the weight of a block as it is, so only a new block adds exposure."""
        idle, used, own = get(self.log_idle, block), counts.sizes > 0, get(counts.sizes, block) > 0
        return jnp.where(own & ~used, idle, 0), jnp.where(used & ~own, idle, 0)

    def log_links(self, counts: Counts, block: Array, earlier: Array, count: Array) -> Float[Array, "slots"]:
        return log_rising(self.a + (get(counts.links, block) + earlier), count) - count * get(self.log_exposure, block)


def log_unseen(row: Float[Array, "... 4"], sigma: Array) -> Array:
    """The density of a row's last two entries: t is a stable variable, tilted by exp(−t)."""
    log_mass, ratio, share = row[..., 0], row[..., 2], jax.nn.sigmoid(row[..., 3])
    angle, odds, log_scale = jnp.pi * share, sigma / (1 - sigma), log_mass - jnp.log(sigma)
    sines = jnp.log(jnp.sin((1 - sigma) * angle)) + odds * jnp.log(jnp.sin(sigma * angle))
    excess = sines - jnp.log(jnp.sin(angle)) / (1 - sigma) - odds * (jnp.log(sigma) + ratio)
    exponent = jnp.exp(log_scale) * jnp.expm1(excess) + jnp.exp(log_mass + ratio)
    return jnp.log(odds * share * (1 - share)) + log_scale + excess - exponent


def exposures(rows: Float[Array, "slots 4"]) -> Float[Array, "slots slots"]:
    """The links that each pair of blocks expects at η = 1."""
    return jnp.outer(_totals(rows), _totals(rows)) / (1 + jnp.eye(len(rows)))


def _totals(rows: Array) -> Array:
    return jnp.exp(rows[..., 1]) + jnp.exp(rows[..., 0] + rows[..., 2])


def walk_rows(key: PRNGKeyArray, parameters: Parameters, rows: Array, counts: Counts) -> Array:
    """Random-walk Metropolis–Hastings on each block in turn, and fresh candidates in the empty slots."""
    keys, slots, used = jax.random.split(key, 4), jnp.arange(len(rows)), counts.sizes > 0
    shape = len(rows), WALKS_PER_BLOCK
    lengths = jnp.exp(jax.random.uniform(keys[0], (*shape, 1), float, *LOG_STEP_RANGE))
    jumps, thresholds = lengths * jax.random.normal(keys[1], (*shape, 4)), jnp.log(jax.random.uniform(keys[2], shape))
    order = jnp.argsort(~used)

    def update(place: Array, rows: Array) -> Array:
        block, totals = order[place], _totals(rows)
        links = counts.links[block]

        def log_density(row: Array) -> Array:
            exposure = _totals(row) * jnp.where(slots == block, _totals(row) / 2, totals)
            rates = jnp.where(used, (parameters.a + links) * jnp.log(parameters.b + exposure), 0).sum()
            return parameters.log_block(row, counts.sizes[block], counts.degrees[block]) - rates

        def walk(carry: tuple[Array, Array], noise: tuple[Array, Array]) -> tuple[tuple[Array, Array], None]:
            proposal = carry[0] + noise[0], log_density(carry[0] + noise[0])
            accepted = noise[1] < proposal[1] - carry[1]
            return jax.tree.map(functools.partial(jnp.where, accepted), proposal, carry), None

        (row, _), _ = jax.lax.scan(walk, (rows[block], log_density(rows[block])), (jumps[block], thresholds[block]))
        return rows.at[block].set(row)

    candidates = CANDIDATE_MEAN + CANDIDATE_SPREAD * jax.random.normal(keys[3], rows.shape)
    return jnp.where(used[:, None], jax.lax.fori_loop(0, used.sum(), update, rows), candidates)


def log_density(parameters: Parameters, rows: Array, counts: Counts, degrees: Histogram) -> Array:
    """Of everything, up to terms in the numbers of links alone."""
    used, upper = counts.sizes > 0, np.triu_indices(len(rows))
    own = jnp.where(used, parameters.log_block(rows, counts.sizes, counts.degrees), 0).sum()
    between = jnp.outer(used, used)[upper] * parameters.log_rates(counts.links[upper], exposures(rows)[upper])
    vertices = (degrees.frequencies * log_rising(1 - parameters.sigma, degrees.values - 1)).sum()
    return parameters.log_prior() + own + between.sum() + vertices


@jax.jit
def update_parameters(key: PRNGKeyArray, free: Array, rows: Array, counts: Counts, degrees: Histogram) -> Array:
    kernel = Slice(potential_fn=lambda free: -log_density(Parameters.of(free), rows, counts, degrees))
    return kernel.sample(SliceState(free, key)).z


@jax.jit
def update_rows(key: PRNGKeyArray, free: Array, rows: Array, counts: Counts) -> tuple[Array, Conditional]:
    rows = walk_rows(key, Parameters.of(free), rows, counts)
    return rows, Conditional.of(Parameters.of(free), rows)


class Chain:
    def __init__(self, task: Task) -> None:
        self.edges, self.graph, self.generator = task.edges, Graph.of(task), np.random.default_rng([task.seed, 1])
        self.labels, self.slots, self.degrees = task.random_start().astype(np.int32), blocks.FEWEST_SLOTS, task.degrees
        self.free, self.rows = np.zeros(3), np.zeros((self.slots, 4))
        self.rows[:, :2] = np.log(np.bincount(self.labels, minlength=self.slots) / 10 + 0.1)[:, None]
        # Rows that do not suit their blocks would empty them in the first sweep.
        for key in jax.random.split(jax.random.key(task.seed + 2**31), STEPS_BEFORE_THE_FIRST_SWEEP):
            self._update(key, parameters_too=True)

    def widen(self, slots: int) -> None:
        self.slots, self.rows = slots, np.pad(self.rows, ((0, slots - self.slots), (0, 0)))

    def step(self, key: PRNGKeyArray, sweep: int) -> None:
        update_key, sweep_key = jax.random.split(key)
        conditional = self._update(update_key, parameters_too=sweep % SWEEPS_PER_UPDATE == 0)
        self.labels = np.asarray(blocks.sweep(sweep_key, self.graph, self.labels, conditional, self.slots))
        self._impute()

    def _update(self, key: PRNGKeyArray, *, parameters_too: bool) -> Conditional:
        (slice_key, walk_key), counts = jax.random.split(key), blocks.count(self.graph, self.labels, self.slots)
        if parameters_too:
            self.free = update_parameters(slice_key, self.free, self.rows, counts, _histogram(self.degrees))
        self.rows, conditional = jax.device_get(update_rows(walk_key, self.free, self.rows, counts))
        return conditional

    def _impute(self) -> None:
        """Draw w and η, and from them the number of links behind each edge."""
        links = np.asarray(blocks.count(self.graph, self.labels, self.slots).links)
        (sigma, a, b), exposure = jax.device_get(_unpack(self.free, self.rows))
        shares = self.generator.gamma(self.degrees - sigma)
        self.weights = np.exp(self.rows[self.labels, 1]) * shares / np.bincount(self.labels, shares)[self.labels]
        rates = np.triu(self.generator.gamma(a + links) / (b + exposure))
        self.rates = np.maximum(rates, rates.T)
        counts = positive_poisson(self.generator, self._expected(self.edges))
        self.graph = self.graph._replace(counts=jnp.asarray(counts))
        self.degrees = np.bincount(self.edges.ravel(), counts.repeat(2))

    def chances(self, pairs: np.ndarray) -> np.ndarray:
        return -np.expm1(-self._expected(pairs))

    def _expected(self, pairs: np.ndarray) -> np.ndarray:
        return self.rates[*self.labels[pairs].T] * self.weights[pairs[:, 0]] * self.weights[pairs[:, 1]]


@jax.jit
def _unpack(free: Array, rows: Array) -> tuple[Parameters, Array]:
    return Parameters.of(free), exposures(rows)


def _histogram(degrees: np.ndarray) -> Histogram:
    """Padded, so that few lengths are compiled."""
    values, frequencies = np.unique(degrees.astype(np.int32), return_counts=True)
    padding = 0, -len(values) % DEGREES_AT_A_TIME
    return Histogram(*jax.device_put((np.pad(values, padding, constant_values=1), np.pad(frequencies, padding))))


def positive_poisson(generator: np.random.Generator, means: np.ndarray) -> np.ndarray:
    """Given that it is above 0: the first event, and then those in the time that is left."""
    first = -np.log1p(generator.uniform(size=len(means)) * np.expm1(-means))
    return 1 + generator.poisson(np.maximum(means - first, 0)).astype(np.int32)


def fit(task: Task) -> Found:
    with jax.enable_x64(True):
        return blocks.sample(Chain(task), task)
