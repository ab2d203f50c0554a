package gqlhttp

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

func TestMetricsAreLabelledWithNothingThatAClientInvents(t *testing.T) {
	registry := prometheus.NewRegistry()
	api := newAPI(t, Config{Metrics: registry})
	for i := range 3 {
		api.post(fmt.Sprintf("query Q%d {a%d: me}", i, i), "")
		api.post(fmt.Sprintf("{x%d}", i), "")
	}
	api.post(`{me fail(name: "database")}`, "")
	api.post(bombs["doubling fields"], "")

	got := map[string]float64{}
	for _, family := range must(registry.Gather()) {
		for _, metric := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "voucherd_graphql_")
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			got[name] = metric.GetCounter().GetValue() + float64(metric.GetHistogram().GetSampleCount())
		}
	}
	if want := (map[string]float64{
		"request_duration_seconds me": 3, "request_duration_seconds several": 1, "request_duration_seconds none": 4,
		"errors_total GRAPHQL_VALIDATION_FAILED": 3, "errors_total INTERNAL": 1, "errors_total BAD_USER_INPUT": 1,
		"refusals_total expansion": 1, "subscriptions": 0,
	}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestSpanJoinsTheCallersTraceAndHoldsNoArguments(t *testing.T) {
	const traceID = "0123456789abcdef0123456789abcdef"
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder), sdktrace.WithSampler(sdktrace.AlwaysSample()))
	api := newAPI(t, Config{Tracer: provider.Tracer("test")})
	api.post(`query Look {fail(name: "database")}`, "", "Traceparent: 00-"+traceID+"-0123456789abcdef-01")

	if len(recorder.Ended()) != 1 {
		t.Fatalf("%d spans", len(recorder.Ended()))
	}
	span := recorder.Ended()[0]
	if span.Name() != "query fail" || span.Parent().TraceID().String() != traceID || span.Status().Code != codes.Error {
		t.Errorf("span %q is in trace %s with status %v", span.Name(), span.Parent().TraceID(), span.Status())
	}
	for _, attribute := range span.Attributes() {
		if strings.Contains(fmt.Sprint(attribute.Value.AsInterface()), "database") {
			t.Errorf("%s holds an argument", attribute.Key)
		}
	}
}
