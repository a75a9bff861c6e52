"""Gets a usable reply from the judge's server in a few tries, or says why there is none."""

import asyncio
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from pydantic import BaseModel

from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import clip, one_line, plural, well_formed
from pytest_rag.judge.endpoint import Endpoint, JudgeOptions
from pytest_rag.judge.errors import JudgeFailure, Kind, RequestError, find_error, lacks_the_api
from pytest_rag.judge.limits import Limits
from pytest_rag.judge.reply import Completion, M, extract_verdict, read_completion
from pytest_rag.judge.request import Dialect, Question
from pytest_rag.judge.transport import Transport
from pytest_rag.model.score import JudgeUsage
from pytest_rag.store.replies import CachedReply

TRIMMED = (
    "The judge counted far fewer tokens than a prompt has, so its server probably truncated the "
    "prompt and the judge did not see the whole context. Give the server a larger context "
    "window, then delete the cache."
)
UNCOUNTED = "A reply from the judge had no token counts, so tokens and cost are unknown."
ABANDONED = "A request to the judge timed out. It may be billed, but its tokens are not counted."

_MOST_TRIES = {Kind.UNUSABLE: 3, Kind.TIMEOUT: 2, Kind.UNAVAILABLE: 4, Kind.THROTTLED: 8}
_OUTAGES = (Kind.TIMEOUT, Kind.UNAVAILABLE, Kind.THROTTLED)
_REJECTIONS = (Kind.REJECTED, Kind.FORBIDDEN)
_SHORTEST_PAUSE = 0.1
_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_QUOTE = 2000
_PROBE = [{"role": "user", "content": "Say that all is ok."}]
_PROBES_SHARE_OF_THE_TIMEOUT = 1 / 6
_SECONDS_FOR_ANY_PROBE = 5.0
# Not the global generator, which the user's tests may have seeded.
_JITTER = random.Random()


class Probe(BaseModel):
    ok: bool


@dataclass
class _Meter:
    """What one question has cost so far."""

    prices: tuple[float, float] | None
    calls: int = 0
    completions: list[Completion] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def usage(self) -> JudgeUsage:
        read = _total([completion.input_tokens for completion in self.completions])
        written = _total([completion.output_tokens for completion in self.completions])
        cost, notices = None, list(dict.fromkeys(self.notices))
        if read is None or written is None:
            notices.append(UNCOUNTED)
        elif self.prices is not None:
            cost = (read * self.prices[0] + written * self.prices[1]) / 1e6
        return JudgeUsage(
            calls=self.calls, input_tokens=read, output_tokens=written, cost=cost, notices=notices
        )


class Server:
    """Making one blocks. After that, it is used only on the package's event loop."""

    def __init__(
        self, endpoint: Endpoint, options: JudgeOptions, limits: Limits, progress: Callable[[], int]
    ) -> None:
        """`progress` changes whenever any worker gets a usable reply."""
        self._address = endpoint.address
        self._transport = Transport(endpoint.newer or endpoint, options)
        self._fallback = Transport(endpoint, options) if endpoint.newer else self._transport
        self._redactor = Redactor(endpoint.secrets)
        self._options = options
        self._limits = limits
        self._clock = limits.clock
        self._progress = progress
        self._first_progress = progress()
        self._first_dialect = Dialect.first(options.parameters)
        self._accepted: dict[str, Dialect] = {}
        self._just_served: set[tuple[str, type[BaseModel]]] = set()
        """Each model and shape that has been answered since its last unexplained rejection."""
        self._probing = asyncio.Lock()
        self._last_probe_answered = 0.0

    async def ask(self, question: Question[M]) -> tuple[M, CachedReply, JudgeUsage]:
        meter = _Meter(self._options.prices)
        dialect = self._dialect(question.model)
        failed: list[Dialect] = []
        tries: Counter[Kind] = Counter()
        problem: str | None = None
        progress: int | None = None
        while True:
            outcome = await self._send(dialect.body(question, problem), meter)
            if isinstance(outcome, Completion):
                # Only now, so that an error about one odd prompt changes nothing for the rest.
                self._accept(question, dialect)
                read = self._read(question, outcome, dialect)
                if not isinstance(read, RequestError):
                    meter.notices += read[1].notices
                    return *read, meter.usage()
                outcome, problem = read, read.cause.partition(";")[0]
            else:
                failed.append(dialect)
                if reworded := await self._reword(question, failed, outcome, meter):
                    dialect = reworded
                    continue
            kind, earlier, progress = outcome.kind, progress, self._progress()
            if kind is Kind.THROTTLED and progress != earlier:
                tries[kind] = 0  # Others are being served, so this is only a queue.
            tries[kind] += 1
            is_last = tries[kind] >= _MOST_TRIES.get(kind, 1)
            is_outage = is_last and kind in _OUTAGES and progress == earlier
            # A second whole timeout is spent only on a server that is known to work.
            if is_outage or (kind is Kind.TIMEOUT and not self._has_served(progress)):
                await self._halt_if_dead(question.model, dialect, kind, meter)
            if is_last:
                self._fail(outcome, meter)
            await self._back_off(outcome, tries[kind])

    async def _send(
        self, body: dict[str, Any], meter: _Meter, timeout: float | None = None
    ) -> Completion | RequestError:
        await self._limits.admit()
        meter.calls += 1
        transport = self._transport
        reply = await transport.send(body, timeout or self._options.timeout)
        if isinstance(reply, RequestError):
            if reply.kind is Kind.TIMEOUT:
                meter.notices.append(ABANDONED)
            return reply
        if transport is not self._fallback and lacks_the_api(reply):
            self._transport = self._fallback
            return await self._send(body, meter, timeout)
        error = find_error(reply, self._clock.time())
        completion = read_completion(reply.text)
        if error is None or completion.input_tokens:  # A reply that broke off is billed too.
            meter.completions.append(completion)
        if error and error.kind is Kind.FATAL:
            self._halt(f"{body['model']} at {self._address} can't be used", error)
        return error or completion

    def _read(
        self, question: Question[M], completion: Completion, dialect: Dialect
    ) -> tuple[M, CachedReply] | RequestError:
        if completion.problem:
            kind = Kind.PERMANENT if completion.final else Kind.UNUSABLE
            return RequestError(kind, completion.problem, completion.text)
        try:
            # Masked once it is decoded, since an escape would hide a secret.
            _, source = extract_verdict(completion.text, question.shape, None)
            masked = self._redactor.content(source)
            verdict, source = extract_verdict(masked, question.shape, question.check)
        except ValueError as error:
            cause = one_line(self._redactor.message(str(error)), 400).rstrip(".")
            return RequestError(Kind.UNUSABLE, cause, completion.text)
        trimmed = [TRIMMED] if question.looks_trimmed(completion.input_tokens) else []
        return verdict, CachedReply(source, [*dialect.notices, *trimmed])

    def _dialect(self, model: str) -> Dialect:
        return self._accepted.get(model, self._first_dialect)

    def _accept(self, question: Question[M], dialect: Dialect) -> None:
        self._accepted[question.model] = dialect
        self._just_served.add((question.model, question.shape))

    async def _reword(
        self, question: Question[M], failed: list[Dialect], error: RequestError, meter: _Meter
    ) -> Dialect | None:
        named = _drop_named_field(failed[-1], error)
        if named or error.kind not in _REJECTIONS:
            return named
        async with self._probing:
            # Another question may have found what the server accepts.
            if self._dialect(question.model) not in failed:
                return self._dialect(question.model)
            if (question.model, question.shape) in self._just_served:
                self._just_served.remove((question.model, question.shape))
                return None
            probe = Question(question.model, _PROBE, question.shape)
            accepted = await self._find_dialect(probe, meter)
            return None if accepted in failed else accepted

    async def _find_dialect(self, probe: Question[M], meter: _Meter) -> Dialect:
        """The first in which the server does not reject the probe. Halts if there is none."""
        dialect = self._dialect(probe.model)
        while True:
            outcome = await self._send(dialect.body(probe), meter)
            if isinstance(outcome, Completion):
                self._accept(probe, dialect)
            if isinstance(outcome, Completion) or outcome.kind not in _REJECTIONS:
                return dialect
            plainer = dialect.plainer() if outcome.kind is Kind.REJECTED else None
            if not (reworded := _drop_named_field(dialect, outcome) or plainer):
                fix = "Check --rag-judge, --rag-judge-url and the account's permissions."
                self._halt(f"{probe.model} at {self._address} rejects every request", outcome, fix)
            dialect = reworded

    async def _back_off(self, error: RequestError, tries: int) -> None:
        backoff = min(_FIRST_BACKOFF * 2 ** (tries - 1), _LONGEST_BACKOFF)
        if error.pause is not None:
            self._limits.pause(max(error.pause, _SHORTEST_PAUSE))
        elif error.kind in (Kind.THROTTLED, Kind.UNAVAILABLE):
            await self._clock.sleep(backoff * _JITTER.uniform(1.0, 1.25))

    def _has_served(self, progress: int) -> bool:
        return bool(self._accepted or self._last_probe_answered) or progress != self._first_progress

    async def _halt_if_dead(self, model: str, dialect: Dialect, kind: Kind, meter: _Meter) -> None:
        """A trivial request tells a dead server from a prompt that is too much for it."""
        suspected, timeout = self._clock.time(), self._options.timeout
        async with self._probing:
            if self._last_probe_answered > suspected:
                return
            progress = self._progress()
            patience = max(timeout * _PROBES_SHARE_OF_THE_TIMEOUT, _SECONDS_FOR_ANY_PROBE)
            body = dialect.body(Question(model, _PROBE, Probe))
            outcome = await self._send(body, meter, min(patience, timeout))
            unserved = self._progress() == progress
            if unserved and isinstance(outcome, RequestError) and outcome.kind is kind:
                fix = "Check that it is running, and check --rag-judge-url and --rag-judge-timeout."
                self._halt(f"at {self._address} answers no request", outcome, fix)
            self._last_probe_answered = self._clock.time()

    def _halt(self, state: str, error: RequestError, fix: str = "") -> NoReturn:
        said = f"It said: {one_line(self._quote(error.raw), 400)}" if error.raw else ""
        sentences = (self._quote(f"The judge {state}: {error.cause}") + ".", fix, said)
        self._limits.halt(" ".join(filter(None, sentences)))

    def _fail(self, error: RequestError, meter: _Meter) -> NoReturn:
        calls, cause = plural(meter.calls, "call"), self._quote(error.cause)
        raw = f" Raw reply: {self._quote(error.raw)}" if error.raw else ""
        message = f"The judge gave no usable reply in {calls}: {cause}.{raw}"
        raise JudgeFailure(message, meter.usage())

    def _quote(self, text: str) -> str:
        return well_formed(clip(self._redactor.message(text), _LONGEST_QUOTE))


def _drop_named_field(dialect: Dialect, error: RequestError) -> Dialect | None:
    if error.kind not in (Kind.REJECTED, Kind.UNAVAILABLE):
        return None
    return dialect.drop_named_field(error.raw[:_LONGEST_QUOTE])


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
