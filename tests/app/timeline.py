"""Driving the timeline with the mouse."""

import json

from playwright.sync_api import expect

GUTTER, RIGHT = 52, 8
RULER, ZONE_STRIP = 12, 40


class Timeline:
    def __init__(self, page):
        self.page = page
        self.root = page.locator(".timeline[data-revision]")
        expect(self.root).to_be_visible()

    def part(self, name):
        return self.root.locator(f'[data-part="{name}"]')

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def on_plan(self, x, y):
        """The place on the screen of a position in metres."""
        box = self._box("plan")
        scale, left, top = json.loads(self.part("plan").get_attribute("data-projection"))
        return box["x"] + left + x * scale, box["y"] + top - y * scale

    def on_strip(self, share, lane):
        """The place on the screen of a share of the time in view."""
        box = self._box("strip")
        return box["x"] + GUTTER + share * (box["width"] - GUTTER - RIGHT), box["y"] + lane

    def drag(self, points, button="left"):
        self.page.mouse.move(*points[0])
        self.page.mouse.down(button=button)
        for point in points[1:]:
            self.page.mouse.move(*point, steps=2)
        self.page.mouse.up(button=button)

    def lasso(self, left, bottom, right, top):
        corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
        self.drag([self.on_plan(*corner) for corner in corners])

    def select_time(self, start, end):
        self.drag([self.on_strip(start, ZONE_STRIP), self.on_strip(end, ZONE_STRIP)])

    def scrub(self, start, end):
        self.drag([self.on_strip(start, RULER), self.on_strip(end, RULER)])

    def edit(self, action):
        """Do something that changes the labels, and wait until they are drawn again."""
        before = self.root.get_attribute("data-revision")
        action()
        expect(self.root).not_to_have_attribute("data-revision", before)

    def picture(self, name):
        return self.part(name).evaluate("canvas => canvas.toDataURL()")

    def _box(self, name):
        self.part(name).scroll_into_view_if_needed()
        return self.part(name).bounding_box()
