"""See inside a running world from a browser: `serve(world)`, or `--inspect` on the command line.

Importing this package imports neither Starlette nor uvicorn.
"""

from covey.inspector.session import Inspector, serve

__all__ = ["Inspector", "serve"]
