import pytest

from pypyip_jax import InputError
from pypyip_jax.inference.problem import pose

PATH = [("a", "=b"), ("=b", 7), (7, "d")]


def held(tmp_path, text):
    (tmp_path / "known.csv").write_text(text, encoding="utf-8")
    [problem] = pose(PATH, ["paper"], known=tmp_path / "known.csv")
    places = zip(problem.network.names, problem.held, strict=True)
    return {name: problem.held_names[place] for name, place in places if place >= 0}


@pytest.mark.parametrize(
    "text",
    [
        "a,x\n=b,y\n7,x\n",
        "vertex,community,confidence\na,x,1\n'=b,y,1\n7,x,1\nd,,\n",
        "My groups;\nGroup;Name\nx;a\ny;=b\nx;7\n",
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    assert held(tmp_path, text) == {"a": "x", "=b": "y", 7: "x"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("A,x\n7,x\n", "no vertex 'A'"), ("vertex,label\n", "names a vertex"), ("a,x\na,y\n", "two labels")],
)
def test_mistakes_in_labels(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        held(tmp_path, text)
