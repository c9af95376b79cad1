"""How a total's scenarios are made."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Method = Literal["past-errors", "random-sort", "independent"]


class TotalSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Method = Field("past-errors", description="How the members' draws are put together into scenarios")
    scenarios: int = Field(200, ge=50, le=1000)
