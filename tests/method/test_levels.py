"""Whole buildings."""

import pytest

from matal_core import Localizer, MatalError, Pin
from matal_core.evaluation.metrics import evaluate
from matal_core.proposals.transport import by_level
from matal_core.simulation import simulate_house, spread_pins


@pytest.fixture(scope="module")
def house():
    return simulate_house(1, test_frames=1000, barometer=True)


@pytest.fixture(scope="module")
def model(house):
    return Localizer().fit(house.train, house.plan)


def test_a_house_is_located_by_level_and_room_with_no_pins_at_the_default_effort(house, model):
    result = evaluate(model.predict(house.test), house.test.truth, house.plan, house.test.truth_level)
    assert result.level_accuracy > 0.97
    assert result.zone_accuracy > 0.87
    assert "pressure" in model.report_.streams


def test_a_tall_building_with_pins_is_solved_level_by_level(monkeypatch):
    tall, levels, solve = simulate_house(2, 4000, test_frames=2, levels=4), [], by_level.solve

    def counting(problem, progress):
        levels.append(len(problem.space.plan.levels))
        return solve(problem, progress)

    monkeypatch.setattr(by_level, "solve", counting)
    labels = Localizer(effort="quick").fit(tall.train, tall.plan, spread_pins(tall.train)).labels_
    result = evaluate(labels, tall.train.truth, tall.plan, tall.train.truth_level)
    assert levels == [1] * 4
    assert result.level_accuracy > 0.97
    assert result.mean < 0.25 * result.centre


def test_a_live_label_and_a_pin_know_the_level(house, model):
    walk, tracker = house.test, model.live()
    assert [tracker.step(walk.x[row], walk.t[row]) for row in range(10)][-1].level == walk.truth_level[9]
    other = next(level.name for level in house.plan.levels if level.name != walk.truth_level[5])
    assert (model.predict(walk[:30], pins=[Pin(0, last_frame=9, level=other)]).level[:10] == other).all()


def test_the_papers_method_refuses_several_levels(house):
    with pytest.raises(MatalError, match="one level"):
        Localizer("ot-isomap").fit(house.train[:100], house.plan)
