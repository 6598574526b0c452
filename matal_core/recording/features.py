"""Pretrained features in place of an ordinary camera's pixels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from matal_core.errors import MatalError, import_extra
from matal_core.progress import OnProgress, Progress
from matal_core.recording.frames import spool
from matal_core.recording.pictures import FEATURE_HEIGHT
from matal_core.recording.recording import Recording

BATCH = 8
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # DINOv2's preprocessor_config.json


def with_features(recording: Recording, source: str, progress: OnProgress) -> Recording:
    """Replace each picture by the class token of the DINOv2 model at a hub name or in a folder."""
    if recording.sensor not in ("image", "panorama"):
        raise MatalError(f"the option features needs images, but this is {recording.sensor}. Leave it out.")
    transformers = import_extra("transformers", "features", "Pretrained image features")
    import torch

    try:
        model = transformers.Dinov2Model.from_pretrained(source, use_safetensors=True)
    except (OSError, ValueError) as problem:
        raise MatalError(
            f"the model {source} could not be loaded ({str(problem).splitlines()[0]}). "
            "Give facebook/dinov2-small, or a folder with its config.json and model.safetensors."
        ) from problem
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model, patch = model.to(device).eval(), model.config.patch_size
    height, width = recording.x.shape[1:3]
    size = (FEATURE_HEIGHT, patch * max(1, round(FEATURE_HEIGHT * width / height / patch)))
    mean, deviation = (torch.tensor(values, device=device)[:, None, None] for values in (MEAN, DEVIATION))
    white = 255 if np.nanmax(recording.x[:BATCH]) > 1 or recording.x.dtype == np.uint8 else 1

    def batches() -> Iterator[np.ndarray]:
        for start in range(0, len(recording), BATCH):
            progress(Progress("Computing image features", start / len(recording)))
            frames = np.nan_to_num(recording.x[start : start + BATCH].astype(np.float32)) / white
            batch = torch.from_numpy(frames).to(device).reshape(len(frames), height, width, -1).movedim(3, 1)
            batch = torch.nn.functional.interpolate(batch, size, mode="bilinear", antialias=True)
            yield model((batch - mean) / deviation).pooler_output.cpu().numpy()

    with torch.inference_mode():
        x = spool(batches())
    notes = [
        *recording.intake.notes,
        "Images were replaced by DINOv2 features. Read later recordings the same way.",
    ]
    return replace(
        recording,
        x=x,
        channels=tuple(f"dinov2_{number}" for number in range(x.shape[1])),
        sensor="vector",
        intake=replace(recording.intake, notes=notes, sensor_guessed=False),
    )
