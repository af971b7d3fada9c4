"""Write ArviZ's diagnostics of a saved fit as one HTML file: traces, rank plots, R-hat and ESS.

With --predictive it adds leave-one-out cross-validation and a posterior predictive check.
"""

import argparse
import base64
import html
import io
import warnings
from pathlib import Path
from typing import Any

import arviz
import matplotlib.pyplot as plt

import pypyip_jax as pp
from pypyip_jax.posterior.inference_data import as_arviz

MOST_CHAINS_DRAWN, REPLICATES_DRAWN = 8, 50


def picture(plot: Any, title: str, data: Any, **options: Any) -> str:
    """Both generations of ArviZ draw on a new pyplot figure."""
    plot(data, backend="matplotlib", **options)
    figure, image = plt.gcf(), io.BytesIO()
    figure.set_layout_engine("constrained")
    figure.savefig(image, format="png", dpi=90)
    plt.close(figure)
    return (
        f'<h2>{title}</h2><img alt="{title}" src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
    )


def predictions(fit: pp.Fit) -> list[str]:
    """The sections on how well the model predicts a link that is left out, and reproduces the network."""
    data = fit.to_arviz(log_likelihood=True, posterior_predictive=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Estimated shape parameter")  # the page shows every Pareto k
        loo = arviz.loo(data, pointwise=True)
    replicates = min(REPLICATES_DRAWN, data.posterior["alpha"].size)
    if hasattr(arviz, "plot_ppc_dist"):
        plot, options = arviz.plot_ppc_dist, {"kind": "ecdf", "num_samples": replicates}
    else:
        plot, options = arviz.plot_ppc, {"kind": "cumulative", "num_pp_samples": replicates, "random_seed": 0}
    return [
        "<h2>Leave-one-out</h2><p>One observation is a link's target, given its source and the other links.</p>",
        f"<pre>{html.escape(str(loo))}</pre>",
        picture(arviz.plot_khat, "Pareto k of each link", loo),
        picture(plot, "Vertices of the network (black) and of simulated ones", data, **options),
    ]


def report(fit: pp.Fit, *, predictive: bool = False) -> str:
    import xarray

    data = fit.to_arviz()
    traces = {"total_log_likelihood": data.sample_stats["total_log_likelihood"], **data.posterior.data_vars}
    varying = xarray.Dataset({name: values for name, values in traces.items() if values.std() > 0})
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>ArviZ diagnostics</title>',
        "<style>body{font-family:sans-serif;max-width:70em;margin:auto}img{max-width:100%}td{padding:0 1em}</style>",
        f"<h1>ArviZ diagnostics</h1><p>{html.escape(fit.finding)}</p><p>{html.escape(fit.verdict)}</p>",
        f"<h2>R-hat and ESS</h2>{fit.diagnostics.round(3).to_html(na_rep='', border=0)}",
    ]
    if varying:
        shown = as_arviz({"posterior": varying.isel(chain=slice(MOST_CHAINS_DRAWN))})
        parts += [f"<p>The plots show up to {MOST_CHAINS_DRAWN} chains, and leave out what is constant.</p>"]
        parts += [picture(arviz.plot_trace, "Traces", shown), picture(arviz.plot_rank, "Ranks", shown)]
    return "\n".join(parts + (predictions(fit) if predictive else []))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fit", help="a saved fit, or the output folder that holds it")
    parser.add_argument("--out", type=Path, default=Path("arviz.html"), help="by default arviz.html")
    parser.add_argument("--predictive", action="store_true", help="add leave-one-out and a posterior predictive check")
    arguments = parser.parse_args()
    plt.switch_backend("agg")
    try:
        arguments.out.write_text(report(pp.load(arguments.fit), predictive=arguments.predictive), encoding="utf-8")
    except pp.InputError as error:
        raise SystemExit(f"Error: {error}") from None
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
