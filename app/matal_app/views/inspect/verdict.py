"""Whether to trust a run, and the rival placements to choose from."""

from functools import lru_cache

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from matal_storage import Run

from matal_app import ui
from matal_app.charts.display import chart
from matal_app.charts.maps import MOST_POINTS, placement_figure
from matal_core.plan import Plan

BANNERS = {
    "trusted": (st.success, ":material/verified:"),
    "ambiguous": (st.warning, ":material/alt_route:"),
    "unreliable": (st.error, ":material/report:"),
}
CARD_WIDTH = 320


def show_verdict(run: Run) -> None:
    if (report := run.report) is None:
        return
    banner, icon = BANNERS[report.verdict]
    subject = "" if run.kind == "fit" else "The model is "
    heading = f"{subject}{report.verdict}.".capitalize()
    text = f"**{heading}** {ui.plain(' '.join(report.reasons))}"
    if report.next_steps and run.kind == "fit":
        text += f"  \n**Next:** {ui.plain(' '.join(report.next_steps))}"
    banner(text, icon=icon)

    diagnostics = ui.workspace().results.diagnostics(run.id)
    if diagnostics is not None and len(diagnostics.support) > 1:
        rivals = st.expander(
            f"{len(diagnostics.support)} ways to lay this walk on the plan. A frame has one colour in all.",
            expanded=report.verdict == "ambiguous",
            key=f"rivals-{run.id}",
            on_change="rerun",
            type="compact",
        )
        if rivals.open:
            with rivals:
                _show_rivals(run, diagnostics.support)


def _show_rivals(run: Run, support: np.ndarray) -> None:
    with st.container(horizontal=True):
        for rival, (figure, caption) in enumerate(_rival_pictures(run.id)):
            chosen = rival == run.rival
            verb = "Using" if chosen else "Use"
            with st.container(border=True, gap="xxsmall", width=CARD_WIDTH):
                chart(figure, f"rival-{run.id}-{rival}", height=210)
                st.caption(ui.plain(caption))
                st.button(
                    f"{verb} placement {rival + 1} · {support[rival]:.0%} of the evidence",
                    key=f"choose-{run.id}-{rival}",
                    icon=":material/check:" if chosen else None,
                    disabled=chosen,
                    width="stretch",
                    on_click=_choose,
                    args=[run.id, rival],
                )


def _choose(run_id: int, rival: int) -> None:
    ui.workspace().results.choose(run_id, rival)


@lru_cache(maxsize=8)
def _rival_pictures(run_id: int) -> list[tuple[go.Figure, str]]:
    """A figure of each placement, and where it has the walk start and end: what its user may remember."""
    store = ui.workspace()
    plan, diagnostics = store.results.plan(run_id), store.results.diagnostics(run_id)
    assert diagnostics is not None
    positions = store.recordings.frames(store.runs.get(run_id).recording_id)["position"].to_numpy()
    ends = [np.argmin(positions[diagnostics.rows]), np.argmax(positions[diagnostics.rows])]
    placements, pictures = diagnostics.placements, []
    for xy in placements:
        start, end = (_zone_name(plan, point) for point in xy[ends])
        caption = f"▷ starts in {start}, □ ends in {end}" if plan.zones else "▷ start, □ end"
        figure = placement_figure(xy, placements[0], xy[ends], plan, MOST_POINTS // len(placements))
        pictures.append((figure, caption))
    return pictures


def _zone_name(plan: Plan, point: np.ndarray) -> str:
    (zone,) = plan.zone_at(point[None])
    return plan.zones[zone].name if zone >= 0 else "no zone"
