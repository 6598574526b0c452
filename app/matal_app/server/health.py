"""A container's health check: `python -m matal_app.server.health [PORT]` exits 0 if the app answers."""

import sys
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from matal_app.server.start import DEFAULT_PORT


def is_healthy(port: int) -> bool:
    """No route is open without the token, so being asked for it is a sign of life too."""
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", "/_stcore/health")
            return connection.getresponse().status in (HTTPStatus.OK, HTTPStatus.UNAUTHORIZED)
    except (OSError, HTTPException):
        return False


if __name__ == "__main__":
    sys.exit(not is_healthy(int(sys.argv[1]) if sys.argv[1:] else DEFAULT_PORT))
