import datetime

import pandas as pd
import pytest

import pypyip_jax as pp
from pypyip_jax.network.times import in_order, slices_of


@pytest.mark.parametrize(
    "times",
    [
        [2, 10, 11.5],
        ["-1", "2", "10", "1e2"],
        ["0.25", "0.5"],
        ["1700000000000000001", "1700000000000000002"],
        ["2023-12-31", "2024-01-02", "2024-01-02 10:00"],
        ["2024-01-01T12:00+02:00", "2024-01-01T11:00+00:00"],
        ["2024/1/9", "2024/1/10"],
        ["30/12/2023", "02/01/2024"],
        ["12/30/2023", "01/02/2024"],
        ["01.01.2024", "01.02.2024", "01.03.2024"],
        ["Dec 2023", "Feb 2024", "Apr 2024"],
        ["9 March 2024", "10 April 2024"],
        ["wave 2", "Wave 10"],
        ["t-2", "t-10"],
        ["2023-Q4", "2024-Q1"],
        ["2024-W9", "2024-W10"],
        ["9:30", "10:15"],
        ["Nov", "Dec", "Jan"],
        ["Monday", "Tuesday", "Wednesday"],
        [datetime.date(2023, 12, 31), datetime.date(2024, 1, 1)],
        [pd.Timestamp("2023-12-31"), pd.Timestamp("2024-01-01")],
        [pd.Timedelta(days=2), pd.Timedelta(days=10)],
        [pd.Period("2023Q4"), pd.Period("2024Q1")],
    ],
    ids=str,
)
def test_times_are_put_in_order(times):
    assert in_order(times[::-1]) == in_order(sorted(times, key=str)) == times


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["01/02/2024", "02/01/2024"], "day or the month"),
        (["before", "after"], "not clear"),
        (["Q4 2023", "Q1 2024"], "not clear"),
        (["31/12/23", "01/01/24"], "not clear"),
        (["day -2", "day -1"], "not clear"),
        (["dose 0.25", "dose 0.5"], "not clear"),
        (["12 pm", "1 pm"], "not clear"),
        (["Mon", "Fri"], "not clear"),
        (["1", "2", "later"], "not clear"),
        (["1", "01"], "one time"),
    ],
    ids=str,
)
def test_an_order_in_doubt_is_refused(times, cause):
    with pytest.raises(pp.InputError, match=rf"{cause}.*--time"):
        in_order(times)


def network(days, links=6):
    rows = [(f"a{link}", f"b{link + place}", day) for place, day in enumerate(days) for link in range(links)]
    return pp.read_network(pd.DataFrame(rows, columns=["source", "target", "day"]), layer="day")


def test_each_slice_has_its_own_links_and_every_vertex():
    whole = network(["10", "2"])
    slices = slices_of(whole)
    assert list(slices) == ["2", "10"]
    for day, part in slices.items():
        assert part.names is whole.names
        assert not (part.layers[None] != whole.layers[day]).nnz


def test_times_can_be_chosen():
    whole = network(["1", "2", "3"])
    slices = slices_of(whole, [3, 1])
    assert list(slices) == ["3", "1"]
    assert "Times not used: '2'." in slices["1"].notes
    for times, cause in ([1, 4], "No link has the time 4"), ([1], "at least two"), ([1, "1"], "of its own"):
        with pytest.raises(pp.InputError, match=cause):
            slices_of(whole, times)


def test_timestamps_are_too_fine():
    with pytest.raises(pp.InputError, match="longer periods"):
        slices_of(network(range(50), links=1))
