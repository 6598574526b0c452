"""OT-Isomap, reconstructed from Zanjani et al., "Modality-Agnostic Topology Aware Localization" (2021).

docs/ot-isomap.md lists the stages, and each departure from the paper.
"""

from matal_core.methods.ot_isomap.fit import OtIsomapFit, fit_ot_isomap
from matal_core.methods.ot_isomap.recipe import sensor_for

__all__ = ["OtIsomapFit", "fit_ot_isomap", "sensor_for"]
