"""Public plans, as their makers published them."""

import json

import pytest
from plan.making import can_step
from shapely import Point

from matal_core import MatalError, read_plan
from matal_core.plan import summarize_plan


@pytest.mark.parametrize(
    ("name", "options", "size", "area", "parts"),
    [
        ("dxf_house/floorplan.dxf", {"units": "in"}, (20.2, 14.3), 195, 1),
        ("geojson_osm/caserne.geojson", {"level": "0"}, (317, 177), 10_300, 4),
        ("mall/geojson_map.json", {}, (165, 164), 5040, 2),
        ("mall/floor_image.png", {"length": 246}, (241, 179), 24_700, 1),
        ("png/office.png", {"length": 20.089}, (20, 10), 145, 1),
        ("ros_small_house/map.yaml", {}, (18.6, 11), 150, 1),
        ("ros_willow/willow-2010-02-18-0.10.yaml", {}, (55, 60), 970, 1),
        ("svg/home.svg", {"length": 20}, (13.2, 20), 195, 2),
    ],
)
def test_sample_plans_have_their_size(shared, name, options, size, area, parts):
    plan = read_plan(shared / "samples/plans" / name, **options)
    summary = summarize_plan(plan)
    assert (summary["width"], summary["height"]) == pytest.approx(size, rel=0.04)
    assert summary["area"] == pytest.approx(area, rel=0.06)
    assert summary["parts"] == parts


def test_the_house_that_declares_the_wrong_units_is_asked_about(shared):
    with pytest.raises(MatalError, match=r"declares mm.*Use --units in \(20\.2 m\)"):
        read_plan(shared / "samples/plans/dxf_house/floorplan.dxf")


def test_the_small_house_keeps_its_negative_origin_and_its_doors(shared):
    plan = read_plan(shared / "samples/plans/ros_small_house/map.yaml")
    assert can_step(plan, (-3, -0.5), (-2, -0.5))
    assert not can_step(plan, (-3, -4), (-2, -4))


def test_awkward_plans(shared):
    folder = shared / "samples/awkward"
    expected = json.loads((folder / "expected.json").read_text())["ell.geojson"]
    plan = read_plan(folder / "ell.geojson")
    assert plan.floor.area == expected["area"]
    assert plan.floor.contains(Point(expected["inside"]))
    assert not plan.floor.contains(Point(expected["outside"]))
    assert [zone.name for zone in plan.zones] == ["=1+1", "![a](x.png) <b>Küche</b>"]
    with pytest.raises(MatalError, match=r"bow_tie\.geojson.* crosses itself at \(1, 1\)"):
        read_plan(folder / "bow_tie.geojson")
