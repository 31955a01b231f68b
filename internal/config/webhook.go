package config

import (
	"errors"
	"net/url"
	"strings"
)

// Webhook is where a job's notifications go: a URL, or else the secret that holds one.
type Webhook struct {
	URL    string
	Secret Secret
}

// CheckWebhook refuses what cannot be posted to. Its error does not repeat the address.
func CheckWebhook(address string) error {
	if u, err := url.Parse(address); err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New(`notify is not a URL: write one that starts with "https://", or { env = "VARIABLE" }, or { file = "path" }`)
	}
	return nil
}

func setWebhook(j *Job, v value) (err error) {
	j.Webhook = Webhook{}
	address, isText := v.raw.(string)
	switch word := v.plain(); {
	case word == "" || word == "none" || word == "false": // which undo a default
	case isText:
		j.Webhook.URL = strings.TrimSpace(address)
		err = CheckWebhook(j.Webhook.URL)
	default:
		j.Webhook.Secret, err = v.secret()
		j.Webhook.Secret.Name = "notify"
	}
	j.Notify = j.Webhook != Webhook{}
	return err
}
