package std

import (
	"crypto/tls"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/wasched/wasched/sdk/go/web"
)

func init() {
	// It stays an *http.Transport, since many programs take it for one. A clone of it dials
	// for itself, and so needs a "tcp://" grant.
	transport := http.DefaultTransport.(*http.Transport)
	transport.Proxy, transport.DialContext = nil, web.DialContext
	transport.ForceAttemptHTTP2, transport.TLSNextProto = false, map[string]func(string, *tls.Conn) http.RoundTripper{}
	for _, scheme := range []string{"http", "https"} {
		transport.RegisterProtocol(scheme, byHost{transport})
	}
	if zone := localZone(); zone != nil {
		time.Local = zone
	}
}

// byHost hands the transport's requests to the host, unless they have a setting that the host
// would not heed. The transport then dials for itself, as a clone of it does.
type byHost struct{ *http.Transport }

func (t byHost) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.TLSClientConfig != nil || t.Proxy != nil || t.ResponseHeaderTimeout != 0 || r.Host != "" && r.Host != r.URL.Host {
		return nil, http.ErrSkipAltProtocol
	}
	return web.Transport{NoRedirect: true}.RoundTrip(r)
}

// localZone goes by TZ, which is a zone's name or a file's path, as Go does on Unix.
func localZone() *time.Location {
	name := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if !strings.HasPrefix(name, "/") {
		zone, _ := time.LoadLocation(name)
		return zone
	}
	file, _ := os.ReadFile(name)
	zone, _ := time.LoadLocationFromTZData("Local", file)
	return zone
}
