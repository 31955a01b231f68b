package config

import (
	"os"
	"strings"
	"sync"
	"time"
)

// machineZone is [time.Local] under its IANA name, where the system tells it. Go calls the
// zone "Local" unless TZ is set, and that name means nothing to a plugin.
var machineZone = sync.OnceValue(func() *time.Location {
	if time.Local.String() != "Local" || os.Getenv("TZ") != "" {
		return time.Local
	}
	return linkedZone("/etc/localtime")
})

// linkedZone returns the zone that link points to in a zoneinfo folder, or else [time.Local].
func linkedZone(link string) *time.Location {
	target, _ := os.Readlink(link)
	_, name, named := strings.Cut(target, "zoneinfo/")
	data, _ := os.ReadFile(link)
	if zone, err := time.LoadLocationFromTZData(name, data); named && err == nil {
		return zone
	}
	return time.Local
}
