package hostapi

import (
	"net/netip"
	"strings"
	"testing"
)

func TestParseGrant(t *testing.T) {
	for text, want := range map[string]string{
		"api.example.com":              "api.example.com",
		"HTTPS://API.Example.com:443/": "api.example.com",
		"example.com.":                 "example.com",
		"*.Example.org:8443":           "*.example.org:8443",
		"http://*.example.org:80":      "http://*.example.org",
		"http://127.0.0.1:9000":        "http://127.0.0.1:9000",
		"my_service:80":                "my_service:80",
		"::1":                          "[::1]",
		"http://[2001:DB8:0::1]:81":    "http://[2001:db8::1]:81",
		"[::ffff:127.0.0.1]":           "127.0.0.1",
	} {
		got, err := ParseGrant(" " + text + "\r")
		again, _ := ParseGrant(want)
		if err != nil || got.String() != want || got != again {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for text, fix := range map[string]string{
		"":                          "api.example.com",
		"*":                         "*.example.org",
		"*.":                        "api.example.com",
		"api.*.com":                 "*.example.org",
		"*.127.0.0.1":               `write "127.0.0.1"`,
		"*.0.0.1":                   "whole IP address",
		"0x7f000001":                "whole IP address",
		"10.0.0.0/8":                "range",
		"example.com/hush":          `write "example.com"`,
		"example.com?u=http://hush": `write "example.com"`,
		"me:hush@example.com":       `write "example.com"`,
		"ftp://example.com":         "https://",
		"example.com:0":             "65535",
		"example.com:65536":         "65535",
		"a.com, b.com":              "api.example.com",
		"bücher.example":            "xn--",
		"\u212a.example":            "ASCII", // the Kelvin sign, whose lower case is k
	} {
		if _, err := ParseGrant(text); err == nil || !strings.Contains(err.Error(), fix) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v, want %s", text, err, fix)
		}
	}
}

func TestWhatAGrantCovers(t *testing.T) {
	n := &Network{Client: &Client{}}
	for _, text := range []string{"api.example.com", "*.example.org", "http://127.0.0.1:9000"} {
		g, _ := ParseGrant(text)
		n.Hosts = append(n.Hosts, g)
	}
	for url, want := range map[string]bool{
		"https://API.example.com.:443/x":       true,
		"https://a.b.example.org":              true,
		"http://127.0.0.1:9000?q":              true,
		"http://api.example.com":               false,
		"http://api.example.com:443":           false,
		"https://api.example.com:444":          false,
		"https://x.api.example.com":            false,
		"https://example.org":                  false,
		"https://.example.org":                 false,
		"https://badexample.org":               false,
		"https://a.example.org.test":           false,
		"https://api.example.com@other.test":   false,
		"https://other.test#.example.org":      false,
		"https://other.test\\.example.org":     false,
		"https://[::1%25.example.org]":         false,
		"https://other.test\uff0f.example.org": false,
		"http://localhost:9000":                false,
	} {
		if _, err := newRequest(n, "GET", url); (err == nil) != want {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestPublicAddresses(t *testing.T) {
	for want, list := range map[bool]string{
		true: "1.1.1.1 100.128.0.1 172.32.0.1 223.255.255.255 ::ffff:1.1.1.1 64:ff9b::1.1.1.1 2606:4700::1 2001:200::1",
		false: `0.0.0.0 10.1.1.1 100.100.100.200 127.9.9.9 169.254.169.254 172.31.0.1 192.0.0.192 192.168.0.1 198.19.0.1
			224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 100::1
			2001::1 2001:db8::1 2002:7f00:1:: 3fff::1 5f00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1 2606:4700::1%eth0`,
	} {
		for _, text := range strings.Fields(list) {
			if isPublic(netip.MustParseAddr(text)) != want {
				t.Errorf("%s: want public = %t", text, want)
			}
		}
	}
}
