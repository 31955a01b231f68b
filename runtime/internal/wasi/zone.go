package wasi

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// This file gives a guest the very zones that the host has, which Go keeps only in parsed form.

func (s *System) zone() *time.Location { return cmp.Or(s.Zone, time.UTC) }

// zoneName is the value of TZ. Libraries that cannot read a file look a name up.
func (s *System) zoneName() string {
	if name := s.zone().String(); name == "UTC" || strings.Contains(name, "/") && !strings.HasPrefix(name, "/") {
		return name
	}
	return ":" + localZonePath
}

func namedZoneFile(name string) string {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return ""
	}
	return zoneFile(zone)
}

// The changes of clock that a zone's file lists lie between these.
var (
	firstChange = time.Date(1800, 1, 1, 0, 0, 0, 0, time.UTC)
	lastChange  = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// zoneFiles holds the files of the zones that were used lately.
var zoneFiles = struct {
	sync.Mutex
	byZone map[*time.Location]string
}{byZone: map[*time.Location]string{}}

func zoneFile(zone *time.Location) string {
	zoneFiles.Lock()
	defer zoneFiles.Unlock()
	if zoneFiles.byZone[zone] == "" {
		if len(zoneFiles.byZone) == 256 {
			clear(zoneFiles.byZone)
		}
		zoneFiles.byZone[zone] = string(encodeZone(zone))
	}
	return zoneFiles.byZone[zone]
}

// encodeZone writes a zone as TZif, version 2 (RFC 8536).
func encodeZone(zone *time.Location) []byte {
	be := binary.BigEndian
	var (
		changes   []int64
		kinds     []byte   // for each change, its index in offsets
		offsets   []string // each a record of 6 bytes
		shortened string   // the abbreviations, each with a NUL
	)
	for t := firstChange.In(zone); ; {
		name, seconds := t.Zone()
		if !strings.Contains("\x00"+shortened, "\x00"+name+"\x00") {
			shortened += name + "\x00"
		}
		record := append(be.AppendUint32(nil, uint32(seconds)), 0, byte(strings.Index("\x00"+shortened, "\x00"+name+"\x00")))
		if t.IsDST() {
			record[4] = 1
		}
		if !slices.Contains(offsets, string(record)) {
			offsets = append(offsets, string(record))
		}
		kind := byte(slices.Index(offsets, string(record)))
		if len(kinds) == 0 && kind != 0 || len(kinds) > 0 && kind != kinds[len(kinds)-1] {
			changes, kinds = append(changes, t.Unix()), append(kinds, kind)
		}
		_, end := t.ZoneBounds()
		if end.IsZero() || end.After(lastChange) {
			break
		}
		if !end.After(t) { // Go gives the last day of a leap year no length
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	section := func(file []byte, first, last int, appendTime func([]byte, int64) []byte) []byte {
		file = append(append(file, "TZif2"...), make([]byte, 15+3*4)...) // no leap seconds or indicators
		for _, n := range []int{last - first, len(offsets), len(shortened)} {
			file = be.AppendUint32(file, uint32(n))
		}
		for _, change := range changes[first:last] {
			file = appendTime(file, change)
		}
		file = append(file, kinds[first:last]...)
		return append(file, strings.Join(offsets, "")+shortened...)
	}
	// The first section is for old readers, whose times have 32 bits.
	first, _ := slices.BinarySearch(changes, math.MinInt32)
	last, _ := slices.BinarySearch(changes, math.MaxInt32)
	file := section(nil, first, last, func(b []byte, t int64) []byte { return be.AppendUint32(b, uint32(t)) })
	file = section(file, 0, len(changes), func(b []byte, t int64) []byte { return be.AppendUint64(b, uint64(t)) })
	return append(file, "\n\n"...)
}
