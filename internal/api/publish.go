package api

import (
	"context"
	"net/http"
)

// Published is the answer to publish.
type Published struct {
	Files []string `json:"published"` // the paths, on the leader, of the files that took the place of others
}

// Publish implements [Service].
func (l Local) Publish(ctx context.Context) ([]string, error) { return l.Publisher(ctx) }

// Publish implements [Service].
func (c *Client) Publish(ctx context.Context) ([]string, error) {
	answer, err := call[Published](ctx, c, http.MethodPost, "publish", nil, nil)
	return answer.Files, err
}

func (h handlers) publish(r *http.Request) (Published, error) {
	paths, err := h.Publish(r.Context())
	return Published{append([]string{}, paths...)}, err
}
