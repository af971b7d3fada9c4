"""Write ArviZ's diagnostics of a saved fit as one HTML file: traces, rank plots, R-hat and ESS."""

import argparse
import base64
import html
import io
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

import pypyip_jax as pp
from pypyip_jax.posterior.diagnostics import import_arviz

MOST_CHAINS_DRAWN = 8


def picture(plot: Any, title: str, data: Any) -> str:
    """Both generations of ArviZ draw on a new pyplot figure."""
    plot(data, backend="matplotlib")
    figure, image = plt.gcf(), io.BytesIO()
    figure.set_layout_engine("constrained")
    figure.savefig(image, format="png", dpi=90)
    plt.close(figure)
    return (
        f'<h2>{title}</h2><img alt="{title}" src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
    )


def report(fit: pp.Fit) -> str:
    import xarray

    arviz, data = import_arviz(), fit.to_arviz()
    traces = {"total_log_likelihood": data.sample_stats["total_log_likelihood"], **data.posterior.data_vars}
    varying = xarray.Dataset({name: values for name, values in traces.items() if values.std() > 0})
    shown: Any = varying.isel(chain=slice(MOST_CHAINS_DRAWN))
    shown = shown if arviz.__version__.startswith("0.") else xarray.DataTree.from_dict({"posterior": shown})
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>ArviZ diagnostics</title>',
        "<style>body{font-family:sans-serif;max-width:70em;margin:auto}img{max-width:100%}td{padding:0 1em}</style>",
        f"<h1>ArviZ diagnostics</h1><p>{html.escape(fit.finding)}</p><p>{html.escape(fit.verdict)}</p>",
        f"<h2>R-hat and ESS</h2>{fit.diagnostics.round(3).to_html(na_rep='', border=0)}",
    ]
    if varying:
        parts += [f"<p>The plots show up to {MOST_CHAINS_DRAWN} chains, and leave out what is constant.</p>"]
        parts += [picture(arviz.plot_trace, "Traces", shown), picture(arviz.plot_rank, "Ranks", shown)]
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fit", help="a saved fit, or the output folder that holds it")
    parser.add_argument("--out", type=Path, default=Path("arviz.html"), help="by default arviz.html")
    arguments = parser.parse_args()
    plt.switch_backend("agg")
    try:
        arguments.out.write_text(report(pp.load(arguments.fit)), encoding="utf-8")
    except pp.InputError as error:
        raise SystemExit(f"Error: {error}") from None
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
