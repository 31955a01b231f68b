package calendar

import (
	_ "embed" // for zoneList
	"fmt"
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that zones work on Windows and in an empty container

	"github.com/wasched/wasched/internal/spell"
)

// zoneList names the zones of time/tzdata, which cannot list them itself.
//
//go:generate sh -c "unzip -Z1 \"$(go env GOROOT)/lib/time/zoneinfo.zip\" | LC_ALL=C sort | xargs -n 5 > zones.txt"
//go:embed zones.txt
var zoneList string

// zones loads each listed zone at most once, so that many jobs share its tables.
// It is keyed by the name in lower case.
var zones = sync.OnceValue(func() map[string]func() (*time.Location, error) {
	loaders := make(map[string]func() (*time.Location, error))
	for _, name := range strings.Fields(zoneList + " Local") {
		loaders[strings.ToLower(name)] = sync.OnceValues(func() (*time.Location, error) {
			return time.LoadLocation(name)
		})
	}
	return loaders
})

// LoadZone returns the zone with an IANA name such as "Europe/Berlin", in any letter case.
// "Local" is the machine's zone. The zone database is built in, and the machine's own is
// preferred where there is one.
func LoadZone(name string) (*time.Location, error) {
	name = strings.ReplaceAll(trim(name), " ", "_")
	if load, ok := zones()[strings.ToLower(name)]; ok {
		return load()
	}
	// The machine may know a zone that is newer than this program.
	if zone, err := time.LoadLocation(name); err == nil && name != "" {
		return zone, nil
	}
	if near, ok := nearestZone(name); ok {
		return nil, fmt.Errorf("unknown time zone %q (did you mean %q?)", name, near)
	}
	return nil, fmt.Errorf(`unknown time zone %.64q: write a name like "Europe/Berlin" or "UTC"`, name)
}

// nearestZone matches by city. Abbreviations and offsets get no match, because their
// neighbors in spelling (PST and EST, GMT+2 and Etc/GMT+2) are hours away.
func nearestZone(name string) (string, bool) {
	if len(name) <= len("CEST") || strings.ContainsAny(name, "0123456789") {
		return "", false
	}
	var cities []string
	byCity := make(map[string]string)
	for _, zone := range strings.Fields(zoneList) {
		if city := path.Base(zone); byCity[city] == "" {
			cities, byCity[city] = append(cities, city), zone
		}
	}
	city, ok := spell.Nearest(path.Base(name), cities)
	return byCity[city], ok
}

// zoneKey identifies a zone. Its name is not enough: any zone can be called "Local".
// The offsets are from a past year, which updates of the database leave alone.
func zoneKey(zone *time.Location) string {
	_, winter := time.Date(2020, time.January, 15, 0, 0, 0, 0, zone).Zone()
	_, summer := time.Date(2020, time.July, 15, 0, 0, 0, 0, zone).Zone()
	return fmt.Sprintf("%s %d %d", zone, winter, summer)
}
