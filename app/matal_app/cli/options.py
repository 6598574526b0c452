"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from matal_core.errors import MatalError
from matal_core.sensors.registry import SENSORS
from matal_core.settings import DEVICES

Options = dict[str, Any]

Recordings = Annotated[
    list[Path], Argument(metavar="RECORDING", help="Files or folders, read as one recording.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model that `matal fit` saved.")]
PLAN_HELP = "The floor plan. Repeat it for a building with a file for each level."
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Sensor = Annotated[str | None, Option(metavar="KIND", help=f"{', '.join(SENSORS)}. Guessed if not given.")]
PinsFile = Annotated[
    Path | None, Option(metavar="FILE", help="A CSV file of frames of known position or zone.")
]
Seed = Annotated[int, Option(metavar="N", help="Seeds every random choice.")]
Speed = Annotated[float | None, Option(metavar="M/S", help="The typical speed while moving, if known.")]
Device = Annotated[
    str, Option(metavar="|".join(DEVICES), help="Where to fit; auto takes a GPU if there is one.")
]
WorkspaceFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Where projects are kept. By default, your user data folder.")
]
Host = Annotated[
    str, Option(metavar="ADDRESS", help="Any address but loopback needs the token printed at start.")
]
Token = Annotated[bool, Option("--token", help="Ask for the token on loopback too.")]
AllowedHosts = Annotated[
    list[str] | None, Option(metavar="NAME", help="Another name that reaches this server. Repeatable.")
]
Mqtt = Annotated[
    str | None,
    Option(metavar="URL", help="A broker: mqtt://[USER@]HOST[:PORT], or mqtts://. See MATAL_MQTT_PASSWORD."),
]


class ReadingFlags:
    """A flag for each field of `ReadOptions`."""

    roles: Annotated[
        list[str] | None,
        Option(
            "--role",
            metavar="NAME=ROLE",
            help="The role of a column, array or ROS topic: channel, time, device, sequence, true_x, true_y, "
            "true_level, odom_x, odom_y, odom_heading, last_heard or ignore. "
            "NAME may be a column's number from 1, or * for all others. Repeatable.",
        ),
    ]
    header: Annotated[bool | None, Option(help="Whether a table has a row of column names.")]
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")]
    missing: Annotated[
        list[float] | None, Option(metavar="VALUE", help='A value that means "not measured". Repeatable.')
    ]
    time_unit: Annotated[str | None, Option(metavar="UNIT", help="s, ms, us, ns or min.")]
    time_format: Annotated[
        str | None, Option(metavar="FORMAT", help="day-first, month-first or a strptime format.")
    ]
    rate: Annotated[float | None, Option(metavar="HZ", help="Frames a second, for a file with no times.")]
    gap: Annotated[float | None, Option(metavar="SECONDS", help="The silence that starts a new sequence.")]
    window: Annotated[
        float | None, Option(metavar="SECONDS", help="In a long table, the readings that make one frame.")
    ]
    part: Annotated[
        str | None, Option(metavar="NAME", help="The sheet, ROS topic, CSI transmitter or device to read.")
    ]
    primary: Annotated[
        str | None,
        Option(metavar="STREAM", help="The stream whose frames get the labels, such as wifi or ble."),
    ]
    together: Annotated[
        bool | None, Option(help="Whether the files are of several receivers or sensors during one walk.")
    ]
    truth: Annotated[str | None, Option(metavar="FILE", help="True positions, kept for scoring alone.")]
    odometry: Annotated[
        str | None,
        Option(metavar="FILE", help="Poses from wheels or a phone's tracking, such as a TUM trajectory."),
    ]
    time_offset: Annotated[
        float | None,
        Option(metavar="SECONDS", help="What to add to the times of the truth and odometry files."),
    ]
    views: Annotated[int | None, Option(metavar="N", help="How many images make one panorama.")]
    image_size: Annotated[
        int | None, Option(metavar="PIXELS", help="The height that larger images are scaled down to.")
    ]
    max_rate: Annotated[float | None, Option(metavar="HZ", help="Frames a second to keep of a video.")]
    features: Annotated[
        str | None,
        Option(metavar="MODEL", help="A DINOv2 hub name or folder, by whose features to compare images."),
    ]
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="The reader to use, where a file's name and first bytes mislead."),
    ]


class PlanFlags:
    """A flag for each field of `PlanOptions`."""

    level: Annotated[
        str | None, Option(metavar="NAME", help="The one level, or page of a PDF, to read. By default, all.")
    ]
    layers: Annotated[
        list[str] | None,
        Option("--layer", metavar="NAME", help="A DXF layer or SVG group of walls or rooms. Repeatable."),
    ]
    units: Annotated[str | None, Option(metavar="UNIT", help="The plan's units: m, cm, mm, in or ft.")]
    length: Annotated[
        list[float] | None,
        Option(metavar="METRES", help="The building's long side, to scale a drawing. One for each drawing."),
    ]
    shops: Annotated[bool | None, Option("--shops", help="Make a mall's named shops zones of the floor.")]


def with_flags(**groups: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the flags of each group. It gets those that were used as one dictionary a group."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def gather(**values: Any) -> None:
            for name, group in groups.items():
                given = {flag: values.pop(flag) for flag in group.__annotations__}
                values[name] = {
                    flag: _parsed(flag, value) for flag, value in given.items() if value is not None
                }
            command(**values)

        own = [each for each in inspect.signature(command).parameters.values() if each.name not in groups]
        added = [
            inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for group in groups.values()
            for flag, annotation in group.__annotations__.items()
        ]
        gather.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        gather.__annotations__ = {each.name: each.annotation for each in own + added}
        return gather

    return decorate


def _parsed(flag: str, value: Any) -> Any:
    if flag != "roles":
        return value
    if malformed := [pair for pair in value if "=" not in pair]:
        raise MatalError(f"--role takes NAME=ROLE, such as --role x=true_x, not {malformed[0]!r}.")
    return dict(pair.rsplit("=", 1) for pair in value)
