"""A judge client wired to a scripted server, on a clock that never really waits."""

import asyncio
from contextlib import ExitStack, closing

from pydantic import BaseModel, Field

from pytest_rag.base import calls
from pytest_rag.judge.client import Judge, JudgeOptions
from pytest_rag.store.database import Store
from support.judge_server import JudgeServer

GOOD = {"score": 1, "reason": "It agrees."}


class Verdict(BaseModel):
    score: float = Field(ge=0, le=1)
    reason: str = ""


class FakeClock:
    def __init__(self):
        self.start = self._now = 1_800_000_000.0

    def time(self):
        return self._now

    async def sleep(self, seconds):
        self._now += seconds
        await asyncio.sleep(0)

    @property
    def elapsed(self):
        return self._now - self.start


class Bench(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.clock = FakeClock()
        self.server = self.enter_context(JudgeServer([GOOD]))
        self.requests = self.server.requests

    def judge(self, replies=None, *, run="run", **options):
        """Each judge has a store of its own on the one file, as each worker has."""
        if replies is not None:
            self.server.replies = replies
        self.store = self.enter_context(closing(Store(self.folder)))
        options = JudgeOptions(**{"model": "judge", "url": self.server.url, **options})
        return Judge(options, self.store, run, clock=self.clock)

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.folder.glob("store.sqlite3*"))


def ask(judge, text="Is it Paris?", shape=Verdict, **keywords):
    return calls.run(judge.ask([{"role": "user", "content": text}], shape, **keywords))
