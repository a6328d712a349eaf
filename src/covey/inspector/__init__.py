"""See inside a running world from a browser: `serve(world)`, `view(setup)` or `--inspect`.

Importing this package imports neither Starlette nor uvicorn.

The page is answered only between steps, on the thread that steps the world. It polls less often
when a request takes longer, so with hundreds of thousands of names or parents the list refreshes
only every few seconds. A container shows up to 100 members. A string with line breaks, or of over
2,000 characters, is read-only.
"""

from covey.inspector.session import Inspector, serve
from covey.inspector.viewing import View, view

__all__ = ["Inspector", "View", "serve", "view"]
