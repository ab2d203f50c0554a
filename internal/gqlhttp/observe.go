package gqlhttp

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

type metrics struct {
	latency  *prometheus.HistogramVec
	errors   *prometheus.CounterVec
	refusals *prometheus.CounterVec
}

func newMetrics(registerer prometheus.Registerer, subscriptions *quota) *metrics {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "voucherd_graphql_subscriptions",
		Help: "Open subscriptions, with a long query counted as several, as it is against the cap.",
	}, func() float64 { return float64(subscriptions.used.Load()) })
	return &metrics{
		latency: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "voucherd_graphql_request_duration_seconds",
			Help:    `Time to answer a request, by its root field, or "several", or "none" if it had no valid operation.`,
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}, []string{"field"}),
		errors: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "voucherd_graphql_errors_total",
			Help: "GraphQL errors sent to clients, by code.",
		}, []string{"code"}),
		refusals: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "voucherd_graphql_refusals_total",
			Help: "GraphQL errors sent because a limit was reached, by limit.",
		}, []string{"limit"}),
	}
}

// labelOf never uses the operation's own name, since clients can invent any number of those.
func labelOf(rootFields []string) string {
	switch {
	case len(rootFields) == 0:
		return "__typename"
	case slices.ContainsFunc(rootFields, func(name string) bool { return name != rootFields[0] }):
		return "several"
	default:
		return rootFields[0]
	}
}

func (m *metrics) observe(op *operation, sent gqlerror.List, took time.Duration) {
	if op != nil {
		op.latency.Observe(took.Seconds())
	} else {
		m.latency.WithLabelValues("none").Observe(took.Seconds())
	}
	for _, err := range sent {
		m.errors.WithLabelValues(string(codeOf(err))).Inc()
		if limit, ok := err.Extensions["limit"].(string); ok {
			m.refusals.WithLabelValues(limit).Inc()
		}
	}
}

func codeOf(err *gqlerror.Error) Code {
	code, _ := err.Extensions["code"].(Code)
	return code
}

func startSpan(tracer trace.Tracer, r *http.Request) context.Context {
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	ctx, _ = tracer.Start(ctx, "graphql", trace.WithSpanKind(trace.SpanKindServer))
	return ctx
}

// endSpan records neither the query nor its variables, which can hold voucher codes.
func endSpan(x *exchange, status int, sent gqlerror.List) {
	span := trace.SpanFromContext(x)
	defer span.End()
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(attribute.Int("http.response.status_code", status))
	if op := x.operation; op != nil {
		span.SetName(string(op.definition.Operation) + " " + op.label)
		span.SetAttributes(
			attribute.String("graphql.operation.type", string(op.definition.Operation)),
			attribute.String("graphql.operation.name", op.definition.Name))
	}
	for _, err := range sent {
		code := codeOf(err)
		span.SetAttributes(attribute.String("error.type", string(code)))
		if code == Internal || code == Unavailable {
			span.SetStatus(codes.Error, string(code))
			break
		}
	}
}
