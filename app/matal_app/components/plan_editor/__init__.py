"""The plan editor. It loads and saves through `routes`, so drawing never waits for a rerun."""

from matal_storage import StoredPlan

from matal_app import ui
from matal_app.components.mount import component
from matal_core.export.figures import PALETTE


def plan_editor(plan: StoredPlan) -> int | None:
    """Draw the editor. Returns a new plan's id when the user has just saved the drawing as a copy."""
    # The time tells this plan from one of the same id in another workspace, in the browser's storage.
    key = f"plan-{plan.id}-{plan.created:.0f}"
    data = {"key": key, "url": f"/api/plans/{plan.id}", "filesUrl": ui.file_url(""), "palette": PALETTE}
    # "usable" only asks for a rerun, so that the page's next step follows the drawing.
    result = component("plan_editor")(
        key=key, data=data, on_usable_change=lambda: None, on_copy_change=lambda: None
    )
    return result.get("copy")
