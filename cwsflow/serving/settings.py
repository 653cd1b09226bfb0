"""The server's settings. They have their own module, so that the command line starts quickly."""

from dataclasses import dataclass
from pathlib import Path

TOKEN_VARIABLE = "CWSFLOW_SERVE_TOKEN"
MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class ServeSettings:
    reference: str
    max_bytes: int
    device: str
    config: Path | None
    workspace: Path | None
