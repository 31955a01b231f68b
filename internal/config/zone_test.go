//go:build unix

package config

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestTheMachinesZoneIsNamedAfterItsLink(t *testing.T) {
	// A TZif file with no transitions and one type of time: nine hours east, "JST".
	tzif := "TZif" + strings.Repeat("\x00", 32) + "\x00\x00\x00\x01\x00\x00\x00\x04" + "\x00\x00\x7e\x90\x00\x00JST\x00"
	t.Chdir(t.TempDir())
	for _, err := range []error{
		os.MkdirAll("zoneinfo/Asia", 0o700),
		os.WriteFile("zoneinfo/Asia/Tokyo", []byte(tzif), 0o600),
		os.Symlink("zoneinfo/Asia/Tokyo", "link"),
		os.Symlink("zoneinfo/Gone", "dangling"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}

	zone := linkedZone("link")
	if got := time.Unix(0, 0).In(zone).Format(time.TimeOnly); zone.String() != "Asia/Tokyo" || got != "09:00:00" {
		t.Errorf("got %v, where the epoch is at %s", zone, got)
	}
	for _, path := range []string{"zoneinfo/Asia/Tokyo", "dangling", "missing"} {
		if zone := linkedZone(path); zone != time.Local {
			t.Errorf("%s: got %v", path, zone)
		}
	}
}
