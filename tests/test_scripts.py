import subprocess
import sys
from pathlib import Path

import arviz


def run(script, *arguments):
    command = [sys.executable, Path(__file__).parents[1] / "scripts" / script, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_hundreds_of_chains(tmp_path):
    printed = run(
        "many_chains.py", "karate", "--chains", 200, "--warmup", 20, "--draws", 10, "--out", tmp_path / "x.nc"
    )
    assert "r_hat" in printed
    beta = arviz.from_netcdf(tmp_path / "x.nc").posterior["beta"]
    assert beta.shape == (200, 10)
    assert len(set(beta.to_numpy()[:, -1])) == 200


def test_the_arviz_report(lesmis_fit, tmp_path):
    lesmis_fit.save(tmp_path / "fit.nc")
    run("arviz_report.py", tmp_path / "fit.nc", "--out", tmp_path / "arviz.html")
    page = (tmp_path / "arviz.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 2
    assert "total_log_likelihood" in page
    assert "Converged" in page
