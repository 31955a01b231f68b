// Digest adds up the orders in a PostgreSQL database that are new since its last run, and mails
// the totals. schedules.toml, beside it, says how to build and run it.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/smtp"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	wasched "github.com/wasched/wasched/sdk/go"
	"github.com/wasched/wasched/sdk/go/web"
)

func main() {
	if err := run(context.Background()); err != nil {
		wasched.Log(wasched.Error, err.Error())
		os.Exit(1)
	}
}

// run leaves no order out. State is kept only by a run that ends ok, so after a failure the
// next digest starts at the same time.
func run(ctx context.Context) error {
	until := wasched.Current().Due
	since, err := wasched.Get("until")
	if errors.Is(err, wasched.ErrNotFound) {
		since = until.Add(-24 * time.Hour).Format(time.RFC3339Nano)
	} else if err != nil {
		return err
	}
	totals, err := query(ctx, since, until)
	if err != nil {
		return fmt.Errorf("database: %w", err)
	}
	if err := mail(ctx, "Orders until "+until.Format(time.DateOnly), totals); err != nil {
		return fmt.Errorf("mail: %w", err)
	}
	return wasched.Set("until", until.Format(time.RFC3339Nano))
}

// query returns a line for each region. pgx takes the password from PGPASSWORD.
func query(ctx context.Context, since string, until time.Time) (string, error) {
	config, err := pgx.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		return "", err
	}
	config.DialFunc, config.LookupFunc = web.DialContext, web.LookupHost
	db, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return "", err
	}
	defer db.Close(ctx)

	rows, err := db.Query(ctx, `
		SELECT region, count(*), sum(amount)::text FROM orders
		WHERE placed_at >= $1 AND placed_at < $2 GROUP BY region ORDER BY region`, since, until)
	if err != nil {
		return "", err
	}
	var totals strings.Builder
	var region, amount string
	var count int
	_, err = pgx.ForEachRow(rows, []any{&region, &count, &amount}, func() error {
		_, err := fmt.Fprintf(&totals, "%s: %s from %d orders\n", region, amount, count)
		return err
	})
	return totals.String(), err
}

// mail does what smtp.SendMail does, which cannot be told how to dial.
func mail(ctx context.Context, subject, text string) error {
	server, from, to := os.Getenv("SMTP_SERVER"), os.Getenv("MAIL_FROM"), os.Getenv("MAIL_TO")
	host, _, err := net.SplitHostPort(server)
	if err != nil {
		return err
	}
	conn, err := web.DialContext(ctx, "tcp", server)
	if err != nil {
		return err
	}
	client, err := smtp.NewClient(conn, host)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.StartTLS(&tls.Config{ServerName: host}); err != nil {
		return err
	}
	if err := client.Auth(smtp.PlainAuth("", from, os.Getenv("SMTP_PASSWORD"), host)); err != nil {
		return err
	}
	if err := client.Mail(from); err != nil {
		return err
	}
	if err := client.Rcpt(to); err != nil {
		return err
	}
	message, err := client.Data()
	if err != nil {
		return err
	}
	fmt.Fprintf(message, "From: %s\nTo: %s\nSubject: %s\nDate: %s\n", from, to, subject, time.Now().Format(time.RFC1123Z))
	fmt.Fprintf(message, "Content-Type: text/plain; charset=utf-8\n\n%s", text)
	if err := message.Close(); err != nil {
		return err
	}
	_ = client.Quit() // the server has taken the mail, and a failure now would send it twice
	return nil
}
