"""A plan file reads no other file, and past a limit it is refused under a cap on memory and time."""

import json
import os
import struct
import subprocess
import sys
import zlib

import ezdxf
import numpy as np
import pytest
import shapely
from PIL import Image
from plan import making

from matal_core import MatalError, read_plan
from matal_core.plan import feature, limits, read_draft

CAPPED_READER = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from matal_core import MatalError, read_plan
for path in sys.argv[1:]:
    try:
        read_plan(path)
    except MatalError as refusal:
        print(refusal)
"""


@pytest.mark.parametrize("how", ["absolute", "upwards", "link"])
def test_a_ros_map_cannot_name_an_image_elsewhere(tmp_path, how):
    private, upload = tmp_path / "private", tmp_path / "upload"
    private.mkdir()
    upload.mkdir()
    named = {"absolute": private / "map.pgm", "upwards": "../private/map.pgm", "link": "map.pgm"}[how]
    making.write_ros_map(private, making.ros_image(), image=named).rename(upload / "map.yaml")
    if how == "link":
        (upload / "map.pgm").symlink_to(private / "map.pgm")
    with pytest.raises(MatalError, match="is not beside it"):
        read_plan(upload / "map.yaml")


def test_an_svg_pulls_in_no_other_file(tmp_path):
    making.ell_picture().save(tmp_path / "private.png")
    (tmp_path / "private.txt").write_text("private words")
    other = making.write_svg(tmp_path / "private.svg", making.SVG_ROOMS)
    links = f'<image href="{tmp_path}/private.png" width="9" height="9"/><use href="{other}#Ground"/>'
    with pytest.raises(MatalError, match="no lines or shapes"):
        read_draft(making.write_svg(tmp_path / "a.svg", links))
    entity = f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{tmp_path}/private.txt">]>'
    (tmp_path / "b.svg").write_text(entity + other.read_text().replace("</svg>", "<text>&e;</text></svg>"))
    with pytest.raises(MatalError, match="undefined entity"):
        read_draft(tmp_path / "b.svg")


def png_header(side):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0), b"IDAT"]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def write_excesses(folder):
    """Files past each limit, with words from their refusals."""
    angles = np.linspace(0, 6, limits.MAX_VERTICES + 1)
    circle = shapely.Polygon(np.column_stack([np.cos(angles), np.sin(angles)]).round(6) * 50)
    making.write_geojson(folder / "vertices.geojson", [feature(circle, "walkable")])
    scribble = shapely.LineString(np.random.default_rng(0).uniform(0, 50, (20_000, 2)))
    making.write_geojson(
        folder / "tangle.geojson", [*making.room(0, 0, 50, 50, "a"), feature(scribble, "wall")]
    )
    (folder / "deep.geojson").write_text("[" * 1_000_000)
    (folder / "wide.geojson").write_text("[" + "[]," * limits.MAX_JSON_VALUES + "[]]")
    with (folder / "large.geojson").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    (folder / "deep.yaml").write_text("floors: " + "[" * 500 + "]" * 500)
    points = json.dumps(shapely.get_coordinates(circle)[::100].round(2).tolist())
    (folder / "aliases.yaml").write_text(f"p: &p {points}\nrooms:\n" + "  - {points: *p}\n" * 5000)
    (folder / "big.png").write_bytes(png_header(10_000))
    (folder / "huge.png").write_bytes(png_header(100_000))
    noise = np.random.default_rng(0).integers(0, 2, (300, 300), np.uint8) * 254
    making.write_ros_map(folder, Image.fromarray(noise), resolution=1000)
    uses = "".join(f'<g id="g{i + 1}">' + f'<use href="#g{i}"/>' * 10 + "</g>" for i in range(12))
    making.write_svg(folder / "uses.svg", f'<rect id="g0" width="1" height="1"/>{uses}')
    making.write_svg(folder / "loop.svg", '<g id="a"><use href="#a"/></g>')
    document = ezdxf.new()
    document.blocks.new("part").add_line((0, 0), (1, 1))
    document.modelspace().add_blockref("part", (0, 0)).grid((30_000, 30_000), (1, 1))
    document.saveas(folder / "blocks.dxf")
    return {
        "vertices.geojson": "200,000 vertices",
        "tangle.geojson": "cross more than",
        "deep.geojson": "32 deep",
        "wide.geojson": "5,000,000 values",
        "large.geojson": "larger than 100 MB",
        "deep.yaml": "32 deep",
        "aliases.yaml": "200,000 vertices",
        "big.png": "80,000,000 pixels",
        "huge.png": "80,000,000 pixels",
        "map.yaml": "Check its resolution",
        "uses.svg": "200,000 parts",
        "loop.svg": "holds itself",
        "blocks.dxf": "500,000 parts",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_files_past_the_limits_are_refused_quickly(tmp_path):
    expected = write_excesses(tmp_path)
    command = [sys.executable, "-c", CAPPED_READER, *(tmp_path / name for name in expected)]
    output = subprocess.check_output(command, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    for refusal, (name, words) in zip(output.splitlines(), expected.items(), strict=True):
        assert refusal.startswith(name)
        assert words in refusal
