package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/spell"
)

// printJSON writes one object a line.
func printJSON[T any](w io.Writer, values ...T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	return nil
}

// printTable writes rows in aligned columns, safely whatever the cells hold.
func printTable(w io.Writer, rows [][]string) error {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = strings.ReplaceAll(spell.Printable(row[i]), "\t", " ")
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], logging.Width(row[i]))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			line += cell + strings.Repeat(" ", widths[i]-logging.Width(cell)+2)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// relative says how far t is from now: "in 5m", "3h20m ago", or "-" for no time.
func relative(t, now time.Time) string {
	distance := t.Sub(now)
	switch {
	case t.IsZero():
		return "-"
	case distance.Abs() < time.Second:
		return "now"
	case distance.Abs() == math.MaxInt64: // too far for a duration
		return fmt.Sprint("in the year ", t.Year())
	case distance < 0:
		return spell.Roughly(-distance.Round(time.Second)) + " ago"
	}
	return "in " + spell.Roughly(distance.Round(time.Second))
}

// fullTime leaves nothing to be guessed about an instant.
const fullTime = "Mon 2006-01-02 15:04:05.999 MST"
