"""OpenTelemetry spans, made from the recorded events. They carry names and counts, and no text."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.live import Event

if TYPE_CHECKING:
    from opentelemetry.trace import Span

_EXPORT_SECONDS = 5


class Tracing:
    def __init__(self, endpoint: str) -> None:
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
        except ImportError as error:
            raise SpineError(
                "Tracing needs the `server` extra: pip install '.[server]'."
            ) from error
        url = f"{endpoint.rstrip('/').removesuffix('/v1/traces')}/v1/traces"
        self._provider = TracerProvider(resource=Resource({"service.name": "spine-tui"}))
        self._provider.add_span_processor(
            BatchSpanProcessor(OTLPSpanExporter(url, timeout=_EXPORT_SECONDS))
        )
        self._tracer = self._provider.get_tracer("spine-tui")
        self._open: dict[
            str, dict[str, Span]
        ] = {}  # by work; then "run", "phase" or a receipt's id

    def __call__(self, event: Event) -> None:
        if isinstance(event, ev.RunStarted):
            self._open[event.work_id] = {}
            self._start(event, "run", "run", {"work.id": event.work_id})
        if not isinstance(event, ev.Recorded) or (spans := self._open.get(event.work_id)) is None:
            return
        match event:
            case ev.PhaseStarted():
                self._start(event, "phase", f"phase {event.phase}", {})
            case ev.PhaseFinished() if "phase" in spans:
                spans.pop("phase").end()
            case ev.ReceiptWritten():
                facts = {
                    "effect": str(event.effect),
                    "disposition": str(event.disposition),
                    "receipt": event.hash,
                }
                self._start(event, event.id, f"tool {event.receipt['tool']}", facts)
                if event.disposition != "allow":
                    spans.pop(event.id).end()
            case ev.EffectFinished() if event.receipt_id in spans:
                spans[event.receipt_id].set_attribute("ok", event.ok)
                spans.pop(event.receipt_id).end()
            case ev.ModelReplied():
                usage = {
                    "gen_ai.usage.input_tokens": event.usage.prompt,
                    "gen_ai.usage.output_tokens": event.usage.output,
                }
                self._start(
                    event,
                    event.id,
                    "model",
                    {"gen_ai.request.model": event.model, **usage},
                    event.seconds,
                )
                spans.pop(event.id).end()
            case ev.Report():
                spans["run"].set_attributes({"status": str(event.status), "cost": event.cost})
                for span in reversed(self._open.pop(event.work_id).values()):
                    span.end()

    def close(self) -> None:
        self._provider.shutdown()

    def _start(
        self,
        event: ev.Recorded,
        key: str,
        name: str,
        facts: Mapping[str, str | int],
        seconds_ago: float = 0,
    ) -> None:
        from opentelemetry.trace import set_span_in_context

        spans = self._open[event.work_id]
        parent = spans.get("phase") if key != "phase" else None
        context = set_span_in_context(within) if (within := parent or spans.get("run")) else None
        began = time.time_ns() - int(seconds_ago * 1e9)
        spans[key] = self._tracer.start_span(name, context, attributes=facts, start_time=began)
