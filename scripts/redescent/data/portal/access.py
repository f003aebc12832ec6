"""The settings for reaching the portal."""

from typing import Literal
from urllib.parse import quote

from pydantic import HttpUrl

from redescent.fields import Positive, Strict


class Access(Strict):
    """How the portal is reached. None of this changes a result."""

    portal: HttpUrl = HttpUrl("https://opendata.cern.ch")
    transport: Literal["https", "xrootd"] = "xrootd"
    # The portal allows 60 requests a minute, and 1,000 an hour.
    seconds_per_request: Positive = 4

    def url(self, path: str) -> str:
        return str(self.portal).rstrip("/") + quote(path)
