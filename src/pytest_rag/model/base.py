"""What the models share."""

import hashlib
import json
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from pytest_rag.base.text import well_formed

Text = Annotated[
    str, BeforeValidator(lambda value: well_formed(value) if isinstance(value, str) else value)
]


class Frozen(BaseModel):
    """Unknown keys are ignored, so that a file from a later release still opens."""

    # No defer_build: a first use may be on several threads at once, and building a model then
    # reads its caller's frame, which can crash Python 3.13.0.
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)


def digest(value: object) -> str:
    """A short hash of JSON data that is the same everywhere. Stored files depend on it."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
