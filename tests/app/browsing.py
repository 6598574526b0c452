"""Starting a server, and waiting for its pages."""

import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from matal_app.ui.messages import UNEXPECTED
from playwright.sync_api import expect

PATIENCE_MS = 60_000

# Idle for a moment: a click reaches the server, and its run the page, a little after the click.
IDLE = """async () => {
  const idle = () =>
    document.querySelector('[data-test-script-state="notRunning"] .st-key-top-bar') &&
    !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]');
  for (let calm = 0; calm < 5; calm = idle() ? calm + 1 : 0) {
    await new Promise((done) => setTimeout(done, 50));
  }
  return true;
}"""


def settle(page):
    """Wait until Streamlit has drawn the page."""
    page.wait_for_function(IDLE)


@contextmanager
def serving(workspace, **options):
    """Run the app on a free port of loopback, and yield the address that it prints."""
    options |= {"workspace": str(workspace), "port": 0, "open_browser": False}
    code = f"from matal_app.server import serve; serve(**{options!r})"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextmanager
def watched_page(browser, url, **options):
    """A page that fails on leaving if it asked anything of another server, or met an error."""
    context = browser.new_context(**{"base_url": url, "viewport": {"width": 1400, "height": 900}} | options)
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    faults = []

    def check_address(request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob") and address.netloc != urlsplit(url).netloc:
            faults.append(f"a request for {request.url}")

    def check_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    context.on("request", check_address)
    context.on("console", check_console)
    page.on("websocket", check_address)
    page.on("pageerror", lambda error: faults.append(f"a script error: {error}"))
    with context:
        yield page
        if not page.is_closed():
            expect(page.get_by_text(UNEXPECTED).or_(page.get_by_test_id("stException"))).to_have_count(
                0, timeout=1000
            )
    assert not faults
