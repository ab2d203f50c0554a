package drill_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/voucherd/voucherd/internal/cli"
	"github.com/voucherd/voucherd/internal/drill"
	"github.com/voucherd/voucherd/service"
)

func command(t *testing.T, flags ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = cli.Run(t.Context(), append([]string{"drill", "--buyers=60", "--units=20", "--connections=8", "--ramp=0s", "--patience=1m"}, flags...), &out, &errs)
	return status, out.String(), errs.String()
}

func TestCommandWritesJSONAndASelfContainedPage(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "report.html")
	status, stdout, stderr := command(t, "--url", serve(t).URL, "--jwt-secret", secret, "--json=-", "--html", path)
	if status != 0 || stderr != "" {
		t.Fatalf("status %d: %s%s", status, stdout, stderr)
	}
	var report drill.Report
	must(t, json.Unmarshal([]byte(stdout), &report))
	if !report.Passed || report.Orders != 20 || report.SoldOutAfter == nil {
		t.Errorf("report: %s", stdout)
	}
	page, err := os.ReadFile(path)
	must(t, err)
	if charts := strings.Count(string(page), "<svg"); charts != 3 {
		t.Errorf("the page has %d charts", charts)
	}
	for _, unwanted := range []string{"src=", "href=", "url(", "ZgotmplZ", secret} {
		if strings.Contains(string(page), unwanted) {
			t.Errorf("the page contains %q", unwanted)
		}
	}
}

func TestCommandFailsOnABrokenPromise(t *testing.T) {
	t.Parallel()
	url := liar(t, serve(t), swap(service.SoldOut, answer{Outcome: service.Purchased}))
	status, stdout, _ := command(t, "--url", url, "--jwt-secret", secret, "--lost-replies=0")
	if status != 1 || !strings.Contains(stdout, "FAIL  Never oversold") {
		t.Errorf("status %d:\n%s", status, stdout)
	}
}

func TestCommandSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	url, folder := "--url="+serve(t).URL, t.TempDir()
	for want, flags := range map[string][]string{
		"--url":        {"--jwt-secret", secret},
		"--jwt-secret": {url, "--database=sqlite:" + filepath.Join(folder, "none.db")},
		"--units":      {url, "--jwt-secret", secret, "--units=0"},
		"--html":       {url, "--jwt-secret", secret, "--html", filepath.Join(folder, "none", "report.html")},
	} {
		if status, stdout, stderr := command(t, flags...); status == 0 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("status %d, want a complaint about %s: %s%s", status, want, stdout, stderr)
		}
	}
	if made, _ := os.ReadDir(folder); len(made) > 0 {
		t.Errorf("the drill left %v behind", made)
	}
}
