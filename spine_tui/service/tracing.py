"""OpenTelemetry spans, made from the recorded events. They carry names and counts, and no text."""

import time
from collections.abc import Mapping

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, set_span_in_context

from spine_tui.events import recorded as ev
from spine_tui.events.live import Event, Listener

_EXPORT_SECONDS = 5


class Tracing:
    """A listener that passes each event on."""

    def __init__(self, endpoint: str, listener: Listener) -> None:
        url = f"{endpoint.rstrip('/').removesuffix('/v1/traces')}/v1/traces"
        provider = TracerProvider(resource=Resource({"service.name": "spine-tui"}))
        exporter = OTLPSpanExporter(url, timeout=_EXPORT_SECONDS)
        provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer, self.close = provider.get_tracer("spine-tui"), provider.shutdown
        self._listener = listener
        self._open: dict[str, dict[str, Span]] = {}  # by work; then "run", "phase" or a receipt

    def __call__(self, event: Event) -> None:
        if isinstance(event, ev.RunStarted):
            self._open[event.work_id] = {
                "run": self._start(None, "run", {"work.id": event.work_id})
            }
        elif isinstance(event, ev.Recorded) and event.work_id in self._open:
            self._trace(event, self._open[event.work_id])
        self._listener(event)

    def _trace(self, event: ev.Recorded, spans: dict[str, Span]) -> None:
        parent = spans.get("phase", spans["run"])
        match event:
            case ev.PhaseStarted():
                spans["phase"] = self._start(spans["run"], f"phase {event.phase}", {})
            case ev.PhaseFinished() if "phase" in spans:
                spans.pop("phase").end()
            case ev.ReceiptWritten():
                facts = event.model_dump(mode="json", include={"effect", "disposition"})
                name = f"tool {event.receipt['tool']}"
                spans[event.id] = self._start(parent, name, facts | {"receipt": event.hash})
                if event.disposition != "allow":
                    spans.pop(event.id).end()
            case ev.EffectFinished() if event.receipt_id in spans:
                spans[event.receipt_id].set_attribute("ok", event.ok)
                spans.pop(event.receipt_id).end()
            case ev.ModelReplied():
                facts = {
                    "gen_ai.request.model": event.model,
                    "gen_ai.usage.input_tokens": event.usage.prompt,
                    "gen_ai.usage.output_tokens": event.usage.output,
                }
                self._start(parent, "model", facts, event.seconds).end()
            case ev.Report():
                spans["run"].set_attributes({"status": str(event.status), "cost": event.cost})
                for span in reversed(self._open.pop(event.work_id).values()):
                    span.end()

    def _start(
        self, parent: Span | None, name: str, facts: Mapping[str, str | int], seconds_ago: float = 0
    ) -> Span:
        context = set_span_in_context(parent) if parent else None
        began = time.time_ns() - int(seconds_ago * 1e9)
        return self._tracer.start_span(name, context, attributes=facts, start_time=began)
