package telemetry

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type lines struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

// want checks the lines written since the last call: one per ending.
func (l *lines) want(t *testing.T, endings ...string) {
	t.Helper()
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	got := strings.Split(l.text.String(), "\n")
	l.text.Reset()
	if len(got)-1 != len(endings) {
		t.Fatalf("got %d lines, want %d: %q", len(got)-1, len(endings), got)
	}
	for i, ending := range endings {
		if !strings.HasSuffix(got[i], ending) {
			t.Errorf("line %q does not end with %q", got[i], ending)
		}
	}
}

func newTestLogger(t *testing.T) (*slog.Logger, *lines) {
	out := &lines{}
	logger, err := NewLogger(out, " Text", slog.LevelInfo)
	if err != nil {
		t.Fatal(err)
	}
	return logger, out
}

func TestOutageLogsAFewLinesAndCountsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logger, out := newTestLogger(t)
		for i := range 1000 {
			logger.With("part", "lock").Error("down", "try", i)
		}
		logger.Warn("something else")
		out.want(t, "try=0", "try=1", "try=2", `msg="something else"`)

		time.Sleep(foldWindow)
		out.want(t, "msg=down part=lock try=999 repeats=997")
		logger.Error("down")
		time.Sleep(foldWindow)
		out.want(t, "msg=down repeats=1")

		time.Sleep(foldWindow)
		out.want(t)
		logger.Error("down")
		out.want(t, "msg=down")
	})
}

func TestInformationIsNeverFolded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logger, out := newTestLogger(t)
		for i := range 5 {
			logger.Info("migrated", "to", i)
		}
		out.want(t, "to=0", "to=1", "to=2", "to=3", "to=4")
	})
}

func TestMessagesThatVaryAreFoldedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logger, out := newTestLogger(t)
		for i := range 10_000 {
			logger.Warn("client " + strconv.Itoa(i))
		}
		out.want(t, make([]string, maxRuns+linesPerWindow)...)
	})
}

func TestUnknownLogFormatIsRefused(t *testing.T) {
	if _, err := NewLogger(io.Discard, "xml", nil); err == nil || !strings.Contains(err.Error(), "text or json") {
		t.Errorf("got %v", err)
	}
}

func TestOpsHandlerServesMetricsAndProfilesButNotFlags(t *testing.T) {
	handler := OpsHandler(NewRegistry())
	for path, want := range map[string]string{
		"/metrics":                       "go_goroutines",
		"/debug/pprof/goroutine?debug=1": "goroutine profile",
		"/debug/pprof/cmdline":           "Unknown profile",
	} {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if !strings.Contains(answer.Body.String(), want) {
			t.Errorf("%s answered %d without %q", path, answer.Code, want)
		}
	}
}

func setTracingEnvironment(t *testing.T, settings map[string]string) {
	for _, name := range []string{
		"SDK_DISABLED", "TRACES_EXPORTER", "SERVICE_NAME", "TRACES_SAMPLER", "EXPORTER_OTLP_ENDPOINT",
		"EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_PROTOCOL", "EXPORTER_OTLP_TRACES_PROTOCOL",
	} {
		t.Setenv("OTEL_"+name, settings[name])
	}
}

func TestTracingIsOffUnlessAskedForProperly(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT"
	for name, test := range map[string]struct {
		settings map[string]string
		refused  bool
	}{
		"unset":    {nil, false},
		"disabled": {map[string]string{endpoint: "http://collector.invalid", "SDK_DISABLED": "TRUE"}, false},
		"none":     {map[string]string{endpoint: "http://collector.invalid", "TRACES_EXPORTER": "none"}, false},
		"grpc":     {map[string]string{endpoint: "http://collector.invalid", "EXPORTER_OTLP_PROTOCOL": "grpc"}, true},
		"zipkin":   {map[string]string{"TRACES_EXPORTER": "zipkin"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			setTracingEnvironment(t, test.settings)
			tracer, stop, err := StartTracing(t.Context(), "1.0", slog.Default())
			if tracer != nil || (err != nil) != test.refused || stop(t.Context()) != nil {
				t.Errorf("got tracer %v and error %v", tracer, err)
			}
		})
	}
}

func TestSpansReachTheCollectorByShutdown(t *testing.T) {
	received := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- r.URL.Path + " " + string(body)
	}))
	defer collector.Close()
	setTracingEnvironment(t, map[string]string{
		"EXPORTER_OTLP_ENDPOINT": collector.URL, "SERVICE_NAME": "drops", "TRACES_SAMPLER": "always_on",
	})
	tracer, stop, err := StartTracing(t.Context(), "1.0", slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	_, span := tracer.Start(t.Context(), "a purchase")
	span.End()
	if err := stop(t.Context()); err != nil || len(received) == 0 {
		t.Fatalf("nothing was sent: %v", err)
	}
	got := <-received
	for _, want := range []string{"/v1/traces", "a purchase", "drops"} {
		if !strings.Contains(got, want) {
			t.Errorf("the collector got no %q", want)
		}
	}
}
