"""When runs on one recording disagree."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from matal_core.export.figures import PALETTE, plain, styled

BINS = 400


def distance_over_time_figure(
    distances: Mapping[str, np.ndarray], seconds: np.ndarray, frames: np.ndarray
) -> go.Figure:
    """Each later run's distance from the first, for frames in time order.

    A point is the worst frame of its stretch of time, so that a short disagreement cannot be averaged away.
    Its custom data is its frame number and its row.
    """
    stretch = np.arange(len(seconds)) * BINS // len(seconds)
    figure = styled(go.Figure())
    for place, (name, metres) in enumerate(distances.items(), start=1):
        worst = pd.Series(metres).fillna(0.0).groupby(stretch).idxmax().to_numpy()
        figure.add_scatter(
            x=seconds[worst] / 60,
            y=metres[worst],
            customdata=np.column_stack([frames[worst], worst]).tolist(),
            name=plain(name),
            mode="lines+markers",
            marker={"size": 2},
            line={"color": PALETTE[place], "width": 1.5},
            hovertemplate="frame %{customdata[0]}: %{y:.2f} m",
            showlegend=True,
        )
    return figure.update_xaxes(title="minutes").update_yaxes(title="distance (m)", rangemode="tozero")
