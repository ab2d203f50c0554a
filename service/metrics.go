package service

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// No metric is labelled by voucher or user, so their number is fixed.
type metrics struct {
	outcomes                                      map[Outcome]prometheus.Counter
	events                                        *prometheus.CounterVec
	expiryLag, deliveryLag                        prometheus.Gauge
	purchaseBatches, lookupBatches, changeBatches batchMetrics
}

type batchMetrics struct {
	span          string
	tracer        trace.Tracer
	size, seconds prometheus.Observer
	failures      prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, tracer trace.Tracer, s *Service) *metrics {
	with := promauto.With(registerer)
	byQueue := []string{"queue"}
	size := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "voucherd_batch_size", Help: "Requests in each batch.", Buckets: prometheus.ExponentialBuckets(1, 2, 10),
	}, byQueue)
	seconds := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "voucherd_batch_duration_seconds", Help: "Time that each batch took.", Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14),
	}, byQueue)
	failures := with.NewCounterVec(prometheus.CounterOpts{
		Name: "voucherd_batch_failures_total", Help: "Batches that the database failed.",
	}, byQueue)
	queue := func(name string, waiting func() int) batchMetrics {
		with.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "voucherd_queue_depth", Help: "Requests waiting for their batch.", ConstLabels: prometheus.Labels{"queue": name},
		}, func() float64 { return float64(waiting()) })
		return batchMetrics{
			span: name + " batch", tracer: tracer,
			size: size.WithLabelValues(name), seconds: seconds.WithLabelValues(name), failures: failures.WithLabelValues(name),
		}
	}
	m := &metrics{
		outcomes: map[Outcome]prometheus.Counter{},
		events: with.NewCounterVec(prometheus.CounterOpts{
			Name: "voucherd_order_events_total", Help: "Committed changes to orders after their purchase.",
		}, []string{"kind"}),
		expiryLag: with.NewGauge(prometheus.GaugeOpts{
			Name: "voucherd_expiry_lag_seconds", Help: "How far the oldest unpaid order is past its payBy.",
		}),
		deliveryLag: with.NewGauge(prometheus.GaugeOpts{
			Name: "voucherd_webhook_lag_seconds", Help: "Age of the oldest undelivered event, on the replica that is delivering.",
		}),
		purchaseBatches: queue("purchase", s.purchases.Waiting),
		lookupBatches:   queue("lookup", s.lookups.Waiting),
		changeBatches:   queue("change", s.changes.Waiting),
	}
	outcomes := with.NewCounterVec(prometheus.CounterOpts{
		Name: "voucherd_purchases_total", Help: "Answers to purchaseVoucher.",
	}, []string{"outcome"})
	for outcome := range outcomeMessages {
		m.outcomes[outcome] = outcomes.WithLabelValues(string(outcome))
	}
	return m
}

// begin starts to measure a batch. Its context is new, since a batch belongs to no caller.
func (m batchMetrics) begin(voucherID string) (ctx context.Context, done func(size int, err error)) {
	start := time.Now()
	ctx, span := m.tracer.Start(context.Background(), m.span, trace.WithAttributes(attribute.String("voucher.id", voucherID)))
	return ctx, func(size int, err error) {
		span.SetAttributes(attribute.Int("batch.size", size))
		m.size.Observe(float64(size))
		m.seconds.Observe(time.Since(start).Seconds())
		if err != nil {
			m.failures.Inc()
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}
}
