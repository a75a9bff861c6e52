"""Gets a usable reply from the judge's server, within bounds, or says why there is none."""

import random
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NoReturn

from pydantic import BaseModel

from pytest_rag.base.redaction import Redactor
from pytest_rag.base.text import clip, one_line, plural, well_formed
from pytest_rag.judge.completion import Completion, read_completion
from pytest_rag.judge.dialect import Dialect, Messages
from pytest_rag.judge.endpoint import Endpoint
from pytest_rag.judge.errors import JudgeFailure
from pytest_rag.judge.extraction import M, extract
from pytest_rag.judge.limits import Clock, Limits
from pytest_rag.judge.meter import ABANDONED, TRIMMED, Meter, looks_trimmed
from pytest_rag.judge.options import JudgeOptions
from pytest_rag.judge.signs import Kind, lacks_the_api
from pytest_rag.judge.transport import Transport
from pytest_rag.judge.trouble import Trouble, diagnose
from pytest_rag.store.judgements import Judgement

MOST_TRIES = {Kind.UNUSABLE: 3, Kind.LATE: 2, Kind.UNAVAILABLE: 4, Kind.THROTTLED: 8}

_SHORTEST_PAUSE = 0.1
_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_QUOTE = 2000
_OUTAGES = (Kind.LATE, Kind.UNAVAILABLE, Kind.THROTTLED)
_REFUSALS = (Kind.REFUSED, Kind.FORBIDDEN)
_PROBE = [{"role": "user", "content": "Say that all is ok."}]
_PROBES_SHARE_OF_THE_TIMEOUT = 1 / 6
_SECONDS_FOR_ANY_PROBE = 5.0
# Not the global generator, which the user's tests may have seeded.
_JITTER = random.Random()


@dataclass(frozen=True)
class Question(Generic[M]):
    model: str
    messages: Messages
    shape: type[M]
    check: Callable[[M], None] | None


class Probe(BaseModel):
    ok: bool


class Server:
    def __init__(
        self,
        endpoint: Endpoint,
        options: JudgeOptions,
        limits: Limits,
        clock: Clock,
        progress: Callable[[], int],
    ) -> None:
        """`progress` changes whenever any worker gets a usable reply."""
        self._address = endpoint.address
        self._transport = Transport(endpoint.newer or endpoint, options)
        self._fallback = Transport(endpoint, options) if endpoint.newer else self._transport
        self._redactor = Redactor(endpoint.secrets)
        self._limits = limits
        self._clock = clock
        self._timeout = options.timeout
        self._progress = progress
        self._first_progress = progress()
        self._first_dialect = Dialect.first(options.parameters)
        self._proven: dict[str, Dialect] = {}
        self._just_served: set[tuple[str, type[BaseModel]]] = set()
        """Each model and shape that has been answered since its last unexplained refusal."""
        self._probing = threading.Lock()
        self._last_probe_answered = 0.0

    def ask(self, question: Question[M], meter: Meter) -> tuple[M, Judgement]:
        dialect = self._dialect(question.model)
        failed: list[Dialect] = []
        tries: Counter[Kind] = Counter()
        flaw: str | None = None
        progress: int | None = None
        while True:
            body = dialect.body(question.model, question.messages, question.shape, flaw)
            outcome = self._send(body, meter, self._timeout)
            if isinstance(outcome, Completion):
                # Only now, so that a complaint about one odd prompt changes nothing for the rest.
                self._prove(question, dialect)
                read = self._read(question, outcome, dialect)
                if not isinstance(read, Trouble):
                    meter.notices += read[1].notices
                    return read
                outcome, flaw = read, read.cause.partition(";")[0]
            else:
                failed.append(dialect)
                if reworded := self._reworded(question, failed, outcome, meter):
                    dialect = reworded
                    continue
            earlier, progress = progress, self._progress()
            if outcome.kind is Kind.THROTTLED and progress != earlier:
                tries[Kind.THROTTLED] = 0  # Others are being served, so this is only a queue.
            tries[outcome.kind] += 1
            is_last = tries[outcome.kind] >= MOST_TRIES.get(outcome.kind, 1)
            if is_last and outcome.kind in _OUTAGES and progress == earlier:
                self._halt_if_dead(question.model, dialect, outcome.kind, meter)
            elif outcome.kind is Kind.LATE and not self._has_served(progress):
                # A second whole timeout is spent only on a server that is known to work.
                self._halt_if_dead(question.model, dialect, outcome.kind, meter)
            if is_last:
                self._fail(outcome, meter)
            self._back_off(outcome, tries[outcome.kind])

    def _send(self, body: dict[str, Any], meter: Meter, timeout: float) -> Completion | Trouble:
        self._limits.admit()
        meter.calls += 1
        transport = self._transport
        exchange = transport.send(body, timeout)
        if transport is not self._fallback and lacks_the_api(exchange.status, exchange.text):
            self._transport = self._fallback
            return self._send(body, meter, timeout)
        trouble = diagnose(exchange, self._clock.time())
        completion = read_completion(exchange.text)
        if trouble is None or completion.input_tokens:  # A reply that broke off is billed too.
            meter.completions.append(completion)
        if trouble is None:
            return completion
        if trouble.kind is Kind.FATAL:
            self._halt(f"{body['model']} at {self._address} can't be used", trouble)
        if trouble.kind is Kind.LATE:
            meter.notices.append(ABANDONED)
        return trouble

    def _read(
        self, question: Question[M], completion: Completion, dialect: Dialect
    ) -> tuple[M, Judgement] | Trouble:
        if completion.flaw:
            kind = Kind.HOPELESS if completion.final else Kind.UNUSABLE
            return Trouble(kind, completion.flaw, completion.text)
        try:
            # Masked once it is decoded, since an escape would hide a secret.
            _, source = extract(completion.text, question.shape, None)
            masked = self._redactor.content(source)
            verdict, source = extract(masked, question.shape, question.check)
        except ValueError as error:
            cause = one_line(self._redactor.message(str(error)), 400).rstrip(".")
            return Trouble(Kind.UNUSABLE, cause, completion.text)
        trimmed = [TRIMMED] if looks_trimmed(question.messages, completion.input_tokens) else []
        return verdict, Judgement(source, [*dialect.notices, *trimmed])

    def _dialect(self, model: str) -> Dialect:
        return self._proven.get(model, self._first_dialect)

    def _prove(self, question: Question[M], dialect: Dialect) -> None:
        self._proven[question.model] = dialect
        self._just_served.add((question.model, question.shape))

    def _reworded(
        self, question: Question[M], failed: list[Dialect], trouble: Trouble, meter: Meter
    ) -> Dialect | None:
        named = _without_what_is_named(failed[-1], trouble)
        if named or trouble.kind not in _REFUSALS:
            return named
        with self._probing:
            # Another thread may have found what the server takes.
            if self._dialect(question.model) not in failed:
                return self._dialect(question.model)
            if (question.model, question.shape) in self._just_served:
                self._just_served.remove((question.model, question.shape))
                return None
            accepted = self._accepted_dialect(question, meter)
            return None if accepted in failed else accepted

    def _accepted_dialect(self, question: Question[M], meter: Meter) -> Dialect:
        """The first in which a trivial prompt is not refused. Halts if there is none."""
        model, dialect = question.model, self._dialect(question.model)
        while True:
            body = dialect.body(model, _PROBE, question.shape, flaw=None)
            outcome = self._send(body, meter, self._timeout)
            if isinstance(outcome, Completion):
                self._prove(question, dialect)
            if isinstance(outcome, Completion) or outcome.kind not in _REFUSALS:
                return dialect
            plainer = dialect.plainer() if outcome.kind is Kind.REFUSED else None
            if not (reworded := _without_what_is_named(dialect, outcome) or plainer):
                mend = "Check --rag-judge, --rag-judge-url and what the account is allowed."
                self._halt(f"{model} at {self._address} takes no request", outcome, mend)
            dialect = reworded

    def _back_off(self, trouble: Trouble, tries: int) -> None:
        backoff = min(_FIRST_BACKOFF * 2 ** (tries - 1), _LONGEST_BACKOFF)
        if trouble.pause is not None:
            self._limits.pause(max(trouble.pause, _SHORTEST_PAUSE))
        elif trouble.kind in (Kind.THROTTLED, Kind.UNAVAILABLE):
            self._clock.sleep(backoff * _JITTER.uniform(1.0, 1.25))

    def _has_served(self, progress: int) -> bool:
        return bool(self._proven or self._last_probe_answered) or progress != self._first_progress

    def _halt_if_dead(self, model: str, dialect: Dialect, outage: Kind, meter: Meter) -> None:
        """A trivial request tells a dead server from a prompt that is too much for it."""
        suspected = self._clock.time()
        with self._probing:
            if self._last_probe_answered > suspected:
                return
            progress = self._progress()
            patience = max(self._timeout * _PROBES_SHARE_OF_THE_TIMEOUT, _SECONDS_FOR_ANY_PROBE)
            body = dialect.body(model, _PROBE, Probe, flaw=None)
            outcome = self._send(body, meter, min(patience, self._timeout))
            unserved = self._progress() == progress
            if unserved and isinstance(outcome, Trouble) and outcome.kind is outage:
                mend = "Check that it is up, and --rag-judge-url and --rag-judge-timeout."
                self._halt(f"at {self._address} answers no request", outcome, mend)
            self._last_probe_answered = self._clock.time()

    def _halt(self, state: str, trouble: Trouble, mend: str = "") -> NoReturn:
        said = f"It said: {one_line(self._quote(trouble.raw), 400)}" if trouble.raw else ""
        sentences = (self._quote(f"The judge {state}: {trouble.cause}") + ".", mend, said)
        self._limits.halt(" ".join(filter(None, sentences)))

    def _fail(self, trouble: Trouble, meter: Meter) -> NoReturn:
        message = (
            f"The judge gave no usable reply in {plural(meter.calls, 'call')}: "
            f"{self._quote(trouble.cause)}."
        )
        raw = f" Raw reply: {self._quote(trouble.raw)}" if trouble.raw else ""
        raise JudgeFailure(message + raw, meter.usage())

    def _quote(self, text: str) -> str:
        return well_formed(clip(self._redactor.message(text), _LONGEST_QUOTE))


def _without_what_is_named(dialect: Dialect, trouble: Trouble) -> Dialect | None:
    if trouble.kind not in (Kind.REFUSED, Kind.UNAVAILABLE):
        return None
    return dialect.without_what_is_named(trouble.raw[:_LONGEST_QUOTE])
