"""What a fit made of the recording before it met the plan."""

import numpy as np
import plotly.graph_objects as go

from matal_app.charts.maps import dots
from matal_core.export.figures import GREY, PALETTE, plan_figure, thinned

MOST_EDGES = 4000


def embedding_figure(embedding: np.ndarray, colours: list[str]) -> go.Figure:
    return _unitless(plan_figure(None).add_trace(dots(embedding, colours, hoverinfo="skip")))


def graph_figure(prototypes: np.ndarray, edges: np.ndarray) -> go.Figure:
    """The prototypes and their links, in the embedding's coordinates."""
    pairs = prototypes[edges[thinned(len(edges), MOST_EDGES)].astype(int)].reshape(-1, 2, 2)
    x, y = np.insert(pairs.astype(float), 2, np.nan, axis=1).reshape(-1, 2).T
    figure = plan_figure(None)
    line = {"color": GREY, "width": 0.7}
    figure.add_scatter(x=x, y=y, mode="lines", line=line, opacity=0.6, hoverinfo="skip", showlegend=False)
    return _unitless(figure.add_trace(dots(prototypes, PALETTE[1], hoverinfo="skip")))


def _unitless(figure: go.Figure) -> go.Figure:
    return figure.update_xaxes(showticklabels=False).update_yaxes(showticklabels=False)
