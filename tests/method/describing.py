"""A recording's front end and readings, as a fit makes them."""

from matal_core import Plan
from matal_core.plan import collection, feature
from matal_core.sensors.front_end import FrontEnd
from matal_core.sensors.registry import SENSORS
from matal_core.sensors.streams import primary_of
from matal_core.space.state_space import StateSpace


def described(recording, kind=None):
    stream = primary_of(recording, kind or recording.sensor)
    front, features = FrontEnd.fit(stream, SENSORS[stream.sensor].load())
    return front, front.readings("walk", stream, features)


def features_of(recording, front):
    return front.extract(primary_of(recording, front.kind)).values


def space_of(floor, cells):
    plan = floor if isinstance(floor, Plan) else Plan.from_geojson(collection([feature(floor, "walkable")]))
    return StateSpace.of(plan, cells)
