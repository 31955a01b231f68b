package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file checks that a request to a hook comes from somebody who has its secret.

// tolerance is how far the time that a Standard Webhook has signed may be from ours.
const tolerance = 5 * time.Minute

// idHeaders are those in which senders name a delivery.
var idHeaders = []string{"Webhook-Id", "X-GitHub-Delivery", "Idempotency-Key"}

// prove reports whether a request proves the secret. If so, it also returns the keys by which the
// delivery is known when it comes again: its id, and its signature, since GitHub signs no id.
func prove(r *http.Request, body []byte, secret string, now time.Time) (keys []string, proved bool) {
	signature, _ := strings.CutPrefix(strings.ToLower(r.Header.Get("X-Hub-Signature-256")), "sha256=")
	signed := signature != "" && matches(signature, hex.EncodeToString(sign([]byte(secret), "", body)))
	if !signed && !matches(bearer(r), secret) && !signedByStandard(r.Header, body, secret, now) {
		return nil, false
	}
	if signed {
		keys = append(keys, deliveryKey("signature "+signature))
	}
	for _, name := range idHeaders {
		if id := r.Header.Get(name); id != "" {
			return append(keys, deliveryKey("id "+id)), true
		}
	}
	return keys, true
}

// signedByStandard checks the headers of Standard Webhooks, whose secret is base64 after "whsec_".
func signedByStandard(h http.Header, body []byte, secret string, now time.Time) bool {
	id, stamp := h.Get("Webhook-Id"), h.Get("Webhook-Timestamp")
	seconds, err := strconv.ParseInt(stamp, 10, 40)
	if err != nil || id == "" || now.Sub(time.Unix(seconds, 0)).Abs() > tolerance {
		return false
	}
	keys := [][]byte{[]byte(secret)} // as some senders take it
	if decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "=")); err == nil && len(decoded) > 0 {
		keys = append(keys, decoded)
	}
	return slices.ContainsFunc(keys, func(key []byte) bool {
		want := "v1," + base64.StdEncoding.EncodeToString(sign(key, id+"."+stamp+".", body))
		return slices.ContainsFunc(strings.Fields(h.Get("Webhook-Signature")), func(given string) bool { return hmac.Equal([]byte(given), []byte(want)) })
	})
}

func sign(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}

// deliveryKey is short whatever a sender writes, and is of no use to whoever reads the journal.
func deliveryKey(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawStdEncoding.EncodeToString(sum[:18])
}
