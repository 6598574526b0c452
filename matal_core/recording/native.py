"""matal's own file: an uncompressed NPZ with the frames' origins and the reader's account beside them."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from matal_core.errors import MatalError
from matal_core.files import writing
from matal_core.recording.frames import Frames, blocks, settle
from matal_core.recording.intake import Intake
from matal_core.recording.recording import Recording

VERSION = 1
DESCRIPTION = "matal"


def save_recording(recording: Recording, path: Path) -> None:
    arrays: dict[str, Frames] = {"x": recording.x, "t": recording.t, "seq": recording.seq}
    if recording.channels is not None:
        arrays["channels"] = np.array(recording.channels)
    if recording.truth is not None:
        arrays["truth"] = recording.truth
    for number, (_, column) in enumerate(recording.origin.items()):
        if pd.api.types.is_numeric_dtype(column):
            arrays[f"origin_{number}"] = column.to_numpy()
        else:
            arrays[f"origin_{number}"], texts = pd.factorize(column.astype("str"))
            arrays[f"origin_{number}_texts"] = np.array([text.encode() for text in texts], "S")
    description = {
        "version": VERSION,
        "sensor": recording.sensor,
        "origin": list(recording.origin),
        "intake": asdict(recording.intake),
    }
    arrays[DESCRIPTION] = np.array([json.dumps(description).encode()])
    with writing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in arrays.items():
            write_array(archive, name, array)


def write_array(archive: zipfile.ZipFile, name: str, array: Frames) -> None:
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": tuple(map(int, array.shape))}
    # A bare ZipInfo has a fixed date, so the bytes depend on the content alone.
    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for block in blocks(array):
            member.write(block.tobytes())


def load_recording(arrays: Mapping[str, Frames]) -> Recording:
    description = json.loads(arrays[DESCRIPTION][:].item())
    if description["version"] > VERSION:
        raise MatalError(f"a newer matal wrote it (version {description['version']}). Upgrade matal.")
    origin = pd.DataFrame()
    for number, name in enumerate(description["origin"]):
        origin[name] = arrays[f"origin_{number}"][:]
        if (texts := arrays.get(f"origin_{number}_texts")) is not None:
            decoded = pd.array([text.decode() for text in texts[:]], "str")
            origin[name] = decoded.take(origin[name].to_numpy(), allow_fill=True)
    return Recording(
        x=settle(arrays["x"]),
        t=arrays["t"][:],
        seq=arrays["seq"][:],
        channels=tuple(arrays["channels"][:]) if "channels" in arrays else None,
        truth=arrays["truth"][:] if "truth" in arrays else None,
        sensor=description["sensor"],
        origin=origin,
        intake=Intake.from_dict(description["intake"]),
    )
