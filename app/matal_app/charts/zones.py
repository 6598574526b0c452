"""Charts with a row for each zone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from matal_app.ui.text import duration
from matal_core.evaluation.metrics import NO_ZONE
from matal_core.export.figures import GREY, plain, styled, zone_colours
from matal_core.plan import Plan


def zone_time_figure(zones: pd.Series, seconds: np.ndarray, plan: Plan) -> go.Figure:
    """A bar for the share of time in each zone, those never entered too."""
    totals = pd.Series(seconds).groupby(zones.astype(object).fillna(NO_ZONE).to_numpy()).sum()
    names = list(dict.fromkeys([*zone_colours(plan), *totals.index]))
    totals = totals.reindex(names, fill_value=0.0)
    shares = totals / (totals.sum() or 1.0)
    bars = go.Bar(
        x=shares,
        y=np.arange(len(names)),
        orientation="h",
        marker_color=[zone_colours(plan).get(name, GREY) for name in names],
        text=[f"{share:.0%} · {duration(total)}" for share, total in zip(shares, totals, strict=True)],
        textposition="outside",
        hoverinfo="skip",
    )
    figure = styled(go.Figure(bars)).update_xaxes(tickformat=".0%", range=[0, 1.3 * shares.max()])
    return figure.update_yaxes(**_named_ticks(names), autorange="reversed")


def confusion_figure(confusion: Mapping[str, Mapping[str, int]]) -> go.Figure:
    """Of the frames truly in each zone, the share that got each label."""
    counts = pd.DataFrame.from_dict(dict(confusion), orient="index")
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    cells = go.Heatmap(z=shares, zmin=0, zmax=1, colorscale="Cividis", showscale=False, xgap=1, ygap=1)
    cells.update(customdata=counts.to_numpy(), hovertemplate="%{z:.0%}: %{customdata} frames<extra></extra>")
    if len(counts.columns) <= 12:
        cells.update(text=[[f"{share:.0%}" if share else "" for share in row] for row in shares])
        cells.update(texttemplate="%{text}")
    figure = styled(go.Figure(cells))
    figure.update_xaxes(**_named_ticks(list(counts.columns)), title="labelled zone")
    return figure.update_yaxes(**_named_ticks(list(counts.index)), title="true zone", autorange="reversed")


def _named_ticks(names: list[str]) -> dict[str, object]:
    """Names as tick labels, never as data: Plotly would take a zone named "12" for a number."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plain(name) for name in names]}
    return ticks | {"showgrid": False, "zeroline": False, "automargin": True}
