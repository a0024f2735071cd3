"""The local page and its HTTP API."""

from acutance.errors import require_extra

require_extra("web", "fastapi", "uvicorn", "python_multipart")
