// Uptime checks the addresses in its arguments, and posts to the webhook in WEBHOOK_URL
// when one goes down or comes back. The message is {"text": "…"}, as Slack's takes it.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
)

const patience = 10 * time.Second

func main() {
	if err := run(os.Args[1:], os.Getenv("WEBHOOK_URL")); err != nil {
		wasched.Log(wasched.Error, err.Error())
		os.Exit(1)
	}
}

// run loses no alert. State is kept only by a run that ends ok, so if the webhook fails,
// the next run finds the same change and tries again.
func run(urls []string, webhook string) error {
	if len(urls) == 0 || webhook == "" {
		return errors.New("give the addresses to check in args, and WEBHOOK_URL in secrets")
	}
	var changes []string
	for _, url := range urls {
		status, detail, err := check(url)
		if err != nil {
			return err
		}
		news := fmt.Sprintf("%s is %s: %s", url, status, detail)
		wasched.Log(wasched.Info, news)

		last, err := wasched.Get(url)
		if err != nil && !errors.Is(err, wasched.ErrNotFound) {
			return err
		}
		if status != cmp.Or(last, "up") { // a new address is news only if it is down
			changes = append(changes, news)
		}
		if err := wasched.Set(url, status); err != nil {
			return err
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return post(webhook, strings.Join(changes, "\n"))
}

// check returns an error only for a mistake in the job's entry, which is no outage.
func check(url string) (status, detail string, err error) {
	response, err := wasched.Request{URL: url, Timeout: patience}.Send()
	if errors.Is(err, wasched.ErrDenied) || errors.Is(err, wasched.ErrInvalid) {
		return "", "", err
	}
	if err != nil {
		return "down", err.Error(), nil
	}
	defer response.Body.Close()
	status = "up"
	if response.Status >= 400 {
		status = "down"
	}
	return status, fmt.Sprint("HTTP ", response.Status), nil
}

func post(webhook, text string) error {
	body, err := json.Marshal(map[string]string{"text": text})
	if err != nil {
		return err
	}
	response, err := wasched.Request{
		Method: "POST", URL: webhook, Timeout: patience,
		Header: wasched.Header{"Content-Type": {"application/json"}}, Body: bytes.NewReader(body),
	}.Send()
	if err != nil {
		return fmt.Errorf("webhook: %w", err)
	}
	defer response.Body.Close()
	if response.Status >= 300 {
		return fmt.Errorf("webhook: HTTP %d", response.Status)
	}
	return nil
}
