"""See inside a running world from a browser: `serve(world)`, `view(setup)` or `--inspect`.

Importing this package imports neither Starlette nor uvicorn.
"""

from covey.inspector.session import Inspector, serve
from covey.inspector.viewing import View, view

__all__ = ["Inspector", "View", "serve", "view"]
