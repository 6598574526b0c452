"""Plotly figures of labels on a plan, which read on a light or a dark page."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import shapely
from plotly.subplots import make_subplots

from matal_core.evaluation.metrics import NO_ZONE, Evaluation
from matal_core.export.visits import in_walk_order
from matal_core.files import writing

if TYPE_CHECKING:
    from matal_core.plan import Plan

# Okabe and Ito's colours for colour-blind readers, without black, then three of Paul Tol's.
PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#F0E442",
    "#882255",
    "#999933",
    "#44AA99",
)
GREY = "#888888"
# Plotly's own default shows a button that uploads the figure's data to its cloud.
PLOTLY_CONFIG = {"showSendToCloud": False, "displaylogo": False, "responsive": True}
MOST_POINTS = 5000

# South-west, south-east, north-west, north-east: x runs from blue to orange, and y from dark to light.
_CORNER_COLOURS = np.array([(20, 40, 160), (170, 45, 10), (90, 215, 245), (255, 215, 40)])
_CLEAR = "rgba(0,0,0,0)"
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>matal</title>
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:">
<style>html, body {{ height: 100%; margin: 0; }}</style></head>
<body>{figure}</body></html>
"""


def plain(text: object) -> str:
    """Text that Plotly shows as it is, with no tags, templates or TeX."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def zone_colours(plan: Plan) -> dict[str, str]:
    """Each zone's own colour, or else one of the palette."""
    return {zone.name: zone.colour or PALETTE[place % len(PALETTE)] for place, zone in enumerate(plan.zones)}


def position_colours(xy: np.ndarray, plan: Plan) -> list[str]:
    """A colour for each position that tells where on the plan it is; grey for NaN."""
    low, high = np.reshape(plan.floor.bounds, (2, 2))
    east, north = np.nan_to_num((xy - low) / (high - low)).clip(0, 1).T
    weights = np.column_stack(
        [(1 - east) * (1 - north), east * (1 - north), (1 - east) * north, east * north]
    )
    colours = (weights @ _CORNER_COLOURS).round().astype(int) @ [1 << 16, 1 << 8, 1]
    return np.where(np.isnan(xy).any(axis=1), GREY, np.char.mod("#%06x", colours)).tolist()


def thinned(count: int, most: int = MOST_POINTS) -> np.ndarray:
    """At most `most` evenly spread rows of `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def plan_traces(plan: Plan, zones: bool = True) -> list[go.Scatter]:
    """The floor's outline with its walls, over tinted zones and their names."""
    quiet = {"hoverinfo": "skip", "showlegend": False}
    traces = []
    if zones and plan.zones:
        colours = zone_colours(plan)
        for zone in plan.zones:
            tint = {"fill": "toself", "fillcolor": colours[zone.name], "opacity": 0.15}
            traces.append(go.Scatter(**_rings(zone.polygon), mode="none", **tint, **quiet))
        x, y = shapely.get_coordinates([zone.polygon.point_on_surface() for zone in plan.zones]).T
        names = [plain(zone.name) for zone in plan.zones]
        traces.append(go.Scatter(x=x, y=y, text=names, mode="text", zorder=1, **quiet))
    return [
        *traces,
        go.Scatter(**_rings(plan.floor), mode="lines", line={"color": GREY, "width": 2}, **quiet),
    ]


def plan_figure(plan: Plan | None, zones: bool = True) -> go.Figure:
    """The plan in true proportions, to add traces to."""
    figure = styled(go.Figure(plan_traces(plan, zones) if plan is not None else []))
    figure.update_xaxes(showgrid=False, zeroline=False)
    return figure.update_yaxes(showgrid=False, zeroline=False, scaleanchor="x")


def trajectory_figure(labels: pd.DataFrame, plan: Plan | None = None) -> go.Figure:
    """The labelled frames on the plan, joined in time order and coloured by zone."""
    frames = in_walk_order(labels).iloc[thinned(len(labels))]
    figure = plan_figure(plan)
    if len(frames) * 4 >= len(labels):  # lines between frames much further apart would cut through walls
        breaks = np.flatnonzero(np.diff(frames["walk"])) + 1
        x, y = np.insert(frames[["x", "y"]].to_numpy(float), breaks, np.nan, axis=0).T
        line = {"color": GREY, "width": 1}
        figure.add_scatter(x=x, y=y, mode="lines", line=line, opacity=0.4, hoverinfo="skip", showlegend=False)
    colours = {NO_ZONE: GREY} | (zone_colours(plan) if plan is not None else {})
    for place, (zone, rows) in enumerate(frames.groupby(frames["zone"].astype(object).fillna(NO_ZONE))):
        figure.add_scatter(
            x=rows["x"],
            y=rows["y"],
            name=plain(zone),
            mode="markers",
            marker={"size": 4, "color": colours.get(zone, PALETTE[place % len(PALETTE)])},
            customdata=rows["frame"],
            hovertemplate="frame %{customdata}<br>%{x:.2f}, %{y:.2f}",
        )
    return figure


def plan_panels(panels: Sequence[tuple[str, Plan]], zones: bool = False) -> go.Figure:
    """Titled plans side by side, in true proportions and with linked axes, to add traces to."""
    titles = [plain(title) for title, _ in panels]
    figure = make_subplots(cols=len(panels), subplot_titles=titles, horizontal_spacing=0.03)
    for column, (_, plan) in enumerate(panels, start=1):
        figure.add_traces(plan_traces(plan, zones), rows=1, cols=column)
    figure.update_xaxes(showgrid=False, zeroline=False, matches="x")
    figure.update_yaxes(showgrid=False, zeroline=False, matches="y")
    figure.layout.xaxis.update(matches=None)
    figure.layout.yaxis.update(matches=None, scaleanchor="x")
    return styled(figure)


def matched_figure(
    panels: Sequence[tuple[str, np.ndarray]], plan: Plan, most: int = MOST_POINTS
) -> go.Figure:
    """Titled positions of the same frames side by side. The first panel sets each frame's colour."""
    reference = panels[0][1]
    rows = thinned(len(reference), most)
    marker = {"size": 4, "color": position_colours(reference[rows], plan)}
    figure = plan_panels([(title, plan) for title, _ in panels])
    for column, (_, xy) in enumerate(panels, start=1):
        x, y = xy[rows].T
        hover = "%{x:.2f}, %{y:.2f}<extra></extra>"
        points = go.Scatter(x=x, y=y, mode="markers", marker=marker, hovertemplate=hover, showlegend=False)
        figure.add_trace(points, row=1, col=column)
    return figure


def truth_figure(
    truth: np.ndarray, predictions: Mapping[str, np.ndarray], plan: Plan, most: int = MOST_POINTS
) -> go.Figure:
    """The paper's figure: the truth beside each titled prediction, in matching colours."""
    return matched_figure([("Truth", truth), *predictions.items()], plan, most)


def cdf_figure(evaluations: Mapping[str, Evaluation]) -> go.Figure:
    """The share of frames within each error, with a line for each named evaluation."""
    figure = styled(go.Figure())
    for place, (name, evaluation) in enumerate(evaluations.items()):
        line = {"color": PALETTE[place % len(PALETTE)]}
        figure.add_scatter(
            x=evaluation.cdf, y=np.arange(101) / 100, name=plain(name), mode="lines", line=line
        )
    figure.update_xaxes(title="error (m)", rangemode="tozero", gridcolor="rgba(136,136,136,0.25)")
    return figure.update_yaxes(title="share of frames", tickformat=".0%", gridcolor="rgba(136,136,136,0.25)")


def figure_html(figure: go.Figure) -> str:
    """One page that holds the figure and Plotly itself, and is barred from making any request."""
    return _PAGE.format(figure=figure.to_html(config=PLOTLY_CONFIG, full_html=False, div_id="figure"))


def write_figure(figure: go.Figure, path: str | Path) -> None:
    with writing(path) as scratch:
        scratch.write_text(figure_html(figure), encoding="utf-8")


def styled(figure: go.Figure) -> go.Figure:
    margin = {"l": 40, "r": 10, "t": 40, "b": 40}
    return figure.update_layout(
        paper_bgcolor=_CLEAR, plot_bgcolor=_CLEAR, margin=margin, legend={"itemsizing": "constant"}
    )


def _rings(area: shapely.Geometry) -> dict[str, np.ndarray]:
    """The x and y of every ring of an area, with NaN between rings."""
    corners, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(area)), return_index=True)
    x, y = np.insert(corners, np.flatnonzero(np.diff(ring)) + 1, np.nan, axis=0).T
    return {"x": x, "y": y}
