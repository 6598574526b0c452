"""The web server around the pages: who may connect, uploads, and stored files."""

from matal_app.server.start import serve

__all__ = ["serve"]
