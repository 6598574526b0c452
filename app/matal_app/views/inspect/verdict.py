"""Whether to trust a run, and the rival placements to choose from."""

import numpy as np
import streamlit as st
from matal_storage import Run

from matal_app import ui
from matal_app.charts.display import chart
from matal_app.charts.maps import MOST_POINTS, placement_figure
from matal_core.plan import Plan
from matal_core.report import Diagnostics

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
                _show_rivals(run, diagnostics)


def _show_rivals(run: Run, diagnostics: Diagnostics) -> None:
    results = ui.workspace().results
    plan = results.plan(run.id)
    count = len(diagnostics.support)
    positions = ui.workspace().recordings.frames(run.recording_id)["position"].to_numpy()
    ends = [np.argmin(positions[diagnostics.rows]), np.argmax(positions[diagnostics.rows])]
    with st.container(horizontal=True):
        for rival, (xy, support) in enumerate(zip(diagnostics.placements, diagnostics.support, strict=True)):
            figure = placement_figure(xy, diagnostics.placements[0], xy[ends], plan, MOST_POINTS // count)
            start, end = (_zone_name(plan, point) for point in xy[ends])
            chosen = rival == run.rival
            with st.container(border=True, gap="xxsmall", width=CARD_WIDTH):
                chart(figure, f"rival-{run.id}-{rival}", height=210)
                st.caption(
                    ui.plain(f"▷ starts in {start}, □ ends in {end}" if plan.zones else "▷ start, □ end")
                )
                st.button(
                    f"{'Using' if chosen else 'Use'} placement {rival + 1} · {support:.0%} of the evidence",
                    key=f"choose-{run.id}-{rival}",
                    icon=":material/check:" if chosen else None,
                    disabled=chosen,
                    width="stretch",
                    on_click=results.choose,
                    args=[run.id, rival],
                )


def _zone_name(plan: Plan, point: np.ndarray) -> str:
    (zone,) = plan.zone_at(point[None])
    return plan.zones[zone].name if zone >= 0 else "no zone"
