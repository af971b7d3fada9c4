import io
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import pypyip_jax as pp
from tests.fits import made_up


def planted(count, *, apart=False):
    """Modules of a half, three tenths and a fifth of each side."""
    generator, groups = np.random.default_rng(0), np.repeat([0, 1, 2], np.array([5, 3, 2]) * count // 10)
    linked = (generator.random((count, count)) < np.where(groups[:, None] == groups, 0.6, 0.03)) | np.eye(
        count, dtype=bool
    )
    rows, columns = ([f"{genus} $x^$ species {number}" for number in range(count)] for genus in ("Viola", "Bombus"))
    matrix = pd.DataFrame(linked * generator.integers(1, 9, linked.shape), rows, columns)
    network = pp.read_network(matrix, weight=True)
    labels = pd.Series([*groups, *(5 - groups if apart else groups)], rows + columns)
    return made_up(network, labels[network.names].to_numpy()), matrix


def ticks(labels):
    return [label.get_text() for label in labels]


def boxes(ax):
    return [box.get_bbox().extents.tolist() for box in ax.patches if not box.get_fill()]


@pytest.mark.parametrize("apart", [False, True])
def test_the_incidence_matrix_holds_every_link_with_its_modules_boxed(apart, ax):
    fit, matrix = planted(20, apart=apart)
    cells = fit.plot.incidence(ax, sides=("$plants^$", "bees")).collections[0]
    ax.figure.savefig(io.BytesIO())
    drawn = np.zeros(matrix.shape)
    for path, weight in zip(cells.get_paths(), cells.get_array(), strict=True):
        drawn[*path.vertices[0, ::-1].astype(int)] = weight
    np.testing.assert_array_equal(drawn, matrix.loc[ticks(ax.get_yticklabels()), ticks(ax.get_xticklabels())])
    assert boxes(ax) == [[0, 0, 10, 10], [10, 10, 16, 16], [16, 16, 20, 20]]
    assert ax.get_ylabel() == "$plants^$ (20)"


def test_a_part_keeps_the_best_linked_and_the_modules_of_the_whole(ax):
    fit, matrix = planted(20)
    fit.plot.incidence(ax, most=5)
    rows, degrees = ticks(ax.get_yticklabels()), (matrix > 0).sum(axis=1)
    assert sorted(degrees[rows]) == sorted(degrees)[-5:]
    assert len(boxes(ax)) == len({*fit.labels[rows]} & {*fit.labels[ticks(ax.get_xticklabels())]})


def test_each_ribbon_of_the_web_joins_two_bars_and_is_as_wide_as_its_weight(ax):
    fit, matrix = planted(20)
    *bars, ribbons = (
        np.array([path.vertices[:4, 0] for path in each.get_paths()]) for each in fit.plot.web(ax).collections
    )
    rows, columns = (np.array(ticks(edge.get_xticklabels())) for edge in ax.child_axes)
    lower, upper = (
        np.searchsorted(own[:, 1], ribbons[:, ends].mean(axis=1))
        for own, ends in zip(bars, ([0, 1], [2, 3]), strict=True)
    )
    drawn, widths = np.zeros(matrix.shape), ribbons[:, 1] - ribbons[:, 0]
    drawn[lower, upper] = widths / widths.sum() * matrix.to_numpy().sum()
    np.testing.assert_allclose(drawn, matrix.loc[rows, columns])


@pytest.mark.parametrize("plot", ["incidence", "web"])
def test_a_hundred_names_a_side_are_legible_in_a_vector_file(plot):
    ax = getattr(planted(100)[0].plot, plot)()
    ax.figure.savefig(image := io.BytesIO(), format="svg")
    ax.figure.draw_without_rendering()
    pyplot.close(ax.figure)
    assert b"<image" not in image.getvalue()
    for axis in (ax.xaxis, ax.yaxis) if plot == "incidence" else (edge.xaxis for edge in ax.child_axes):
        names = axis.get_ticklabels()
        assert (len(names), names[0].get_size() >= 6) == (100, True)
        centres = [name.get_window_extent().get_points().mean(axis=0)[int(axis is ax.yaxis)] for name in names]
        assert (
            min(abs(second - first) for first, second in pairwise(centres)) * 72 / ax.figure.dpi > names[0].get_size()
        )
        assert all(ax.figure.bbox.count_contains(name.get_window_extent().corners()) == 4 for name in names)


@pytest.mark.parametrize("plot", ["incidence", "web"])
def test_one_mode_data_get_a_message(plot, ax):
    with pytest.raises(pp.InputError, match="needs two-mode data"):
        getattr(made_up(nx.cycle_graph(4), [0] * 4).plot, plot)(ax)
