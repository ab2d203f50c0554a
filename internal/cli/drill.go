package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/voucherd/voucherd/internal/app"
	"github.com/voucherd/voucherd/internal/database"
	"github.com/voucherd/voucherd/internal/drill"
)

type drillCommand struct {
	URL []string `required:"" placeholder:"URL" help:"A server of yours, such as http://127.0.0.1:8081. Repeat for more replicas."`

	JWTSecret string `placeholder:"SECRET" help:"The servers' key for HS256 tokens."`
	Database  string `default:"sqlite:voucherd.db" help:"With no --jwt-secret, the SQLite database beside which the server made its key."`

	Buyers      int           `default:"50000" help:"Size of the crowd."`
	Units       int           `default:"1000" help:"Units on sale, one to a buyer."`
	Connections int           `default:"256" help:"Connections that the crowd shares, over all URLs."`
	Ramp        time.Duration `default:"1s" help:"Time over which the buyers arrive."`
	DoubleTaps  float64       `default:"10" help:"Percentage of buyers who send their purchase twice at once."`
	LostReplies float64       `default:"2" help:"Percentage of buyers who miss their first reply and retry."`
	Patience    time.Duration `default:"15s" help:"A call that goes unanswered for this long fails the drill."`
	TimeLimit   time.Duration `default:"2m" help:"A buyer with no final answer by then fails the drill."`

	JSON string `placeholder:"FILE" help:"Write the report as JSON too. With -, it takes the place of the text."`
	HTML string `placeholder:"FILE" help:"Write the report as a web page with charts too. With -, it takes the place of the text."`
}

// A reportFile is one form of the report, and where a flag says to put it.
type reportFile struct {
	flag, path string
	write      func(*drill.Report, io.Writer) error
}

func (c *drillCommand) Run(ctx context.Context, t terminal) error {
	secret, err := c.secret()
	if err != nil {
		return err
	}
	files := []reportFile{{"--json", c.JSON, (*drill.Report).WriteJSON}, {"--html", c.HTML, (*drill.Report).WriteHTML}}
	if c.JSON != "" && c.JSON == c.HTML {
		return errors.New("--json and --html: name two different files")
	}
	for _, file := range files {
		if _, err := os.Stat(filepath.Dir(file.path)); err != nil {
			return fmt.Errorf("%s: %w", file.flag, err)
		}
	}

	progress, finish := t.progress("Buyers answered")
	report, err := drill.Run(ctx, drill.Crowd{
		URLs: c.URL, Secret: secret, Buyers: c.Buyers, Connections: c.Connections, Ramp: c.Ramp,
		DoubleTaps: c.DoubleTaps, LostReplies: c.LostReplies, Patience: c.Patience, TimeLimit: c.TimeLimit,
		Progress: progress,
	}, c.Units)
	finish()
	if err != nil {
		return err
	}

	if c.JSON != "-" && c.HTML != "-" {
		err = report.WriteText(t.out)
	}
	for _, file := range files {
		if failure := file.save(report, t.out); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", file.flag, failure))
		}
	}
	if !report.Passed {
		err = errors.Join(errors.New("the drill found a broken promise"), err)
	}
	return err
}

// secret makes no new key, which the server could not know.
func (c *drillCommand) secret() ([]byte, error) {
	if path, embedded := database.SQLitePath(c.Database); c.JWTSecret == "" {
		if _, err := os.Stat(path); !embedded || err != nil {
			return nil, errors.New("--jwt-secret: give the server's secret (VOUCHERD_JWT_SECRET), or name its SQLite file with --database")
		}
	}
	return app.SecretFlag{JWTSecret: c.JWTSecret}.Secret(app.DatabaseFlag{Database: c.Database})
}

func (f reportFile) save(report *drill.Report, stdout io.Writer) error {
	switch f.path {
	case "":
		return nil
	case "-":
		return f.write(report, stdout)
	}
	var content bytes.Buffer
	if err := f.write(report, &content); err != nil {
		return err
	}
	return os.WriteFile(f.path, content.Bytes(), 0o644) //nolint:gosec // A report holds no secret, and is made to be shared.
}
