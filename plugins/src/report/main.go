// Report adds up a column of CSV files for each group of rows, and writes a CSV file.
//
//	report -by region,product -sum amount -out /reports/sales-{date}.csv '/orders/*.csv'
//
// {date} is the day of the run's slot, not of the clock. So a late run or a retry writes the
// file that it was meant to, and a job chained with `after` finds its parent's.
package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
)

func main() {
	if err := run(os.Args[1:], wasched.Current().Due); err != nil {
		wasched.Log(wasched.Error, err.Error())
		os.Exit(1)
	}
}

func run(args []string, due time.Time) error {
	flags := flag.NewFlagSet("report", flag.ContinueOnError)
	by := flags.String("by", "", "the columns that make a group, with commas between")
	sum := flags.String("sum", "", "the column to add up")
	out := flags.String("out", "", "the file to write")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *by == "" || *sum == "" || *out == "" || flags.NArg() != 1 {
		return errors.New("give -by, -sum and -out, and then one pattern of files")
	}
	dated := strings.NewReplacer("{date}", due.Format(time.DateOnly)).Replace
	pattern, target := dated(flags.Arg(0)), dated(*out)
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return fmt.Errorf("%s: %w", pattern, err)
	}
	if len(paths) == 0 {
		return fmt.Errorf("no file matches %s", pattern)
	}

	r := report{columns: append(strings.Split(*by, ","), *sum), totals: map[string]*big.Rat{}}
	for _, path := range paths {
		if err := r.add(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := r.write(target); err != nil {
		return err
	}
	wasched.Logf(wasched.Info, "wrote %d totals to %s", len(r.totals), target)
	return nil
}

// report adds exact fractions: floating point would lose cents.
type report struct {
	columns  []string            // those of a group, and then the one to add up
	totals   map[string]*big.Rat // by a group's cells, joined with NUL
	decimals int                 // the most that any number had
}

func (r *report) add(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text := bufio.NewReader(file)
	if first, _, _ := text.ReadRune(); first != '\uFEFF' { // spreadsheets begin with this mark
		_ = text.UnreadRune() // fails only on an empty file, which has no header either
	}
	rows := csv.NewReader(text)
	header, err := rows.Read()
	if err != nil {
		return fmt.Errorf("no header: %w", err)
	}
	places, err := find(r.columns, header)
	if err != nil {
		return err
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var cells []string
		for _, place := range places {
			cells = append(cells, strings.TrimSpace(row[place]))
		}
		if err := r.count(cells[:len(cells)-1], cells[len(cells)-1]); err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// find returns the place of each column in a header.
func find(columns, header []string) (places []int, err error) {
	for _, column := range columns {
		place := slices.IndexFunc(header, func(name string) bool {
			return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(column))
		})
		if place < 0 {
			return nil, fmt.Errorf("no column %q among %q", column, header)
		}
		places = append(places, place)
	}
	return places, nil
}

func (r *report) count(group []string, number string) error {
	amount := new(big.Rat)
	// SetString alone would also take 1/3 and 0x10.
	if _, ok := amount.SetString(number); !ok || strings.Trim(number, "+-.0123456789") != "" {
		return fmt.Errorf("%q is not a number such as 1234.50", number)
	}
	_, decimals, _ := strings.Cut(number, ".")
	r.decimals = max(r.decimals, len(decimals))
	key := strings.Join(group, "\x00")
	if total := r.totals[key]; total != nil {
		amount.Add(amount, total)
	}
	r.totals[key] = amount
	return nil
}

// write renames the file into place, so that no reader sees half of it.
func (r *report) write(path string) error {
	rows := [][]string{r.columns}
	for _, key := range slices.Sorted(maps.Keys(r.totals)) {
		rows = append(rows, append(strings.Split(key, "\x00"), r.totals[key].FloatString(r.decimals)))
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		return err
	}
	if err := os.WriteFile(path+".part", text.Bytes(), 0o666); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}
