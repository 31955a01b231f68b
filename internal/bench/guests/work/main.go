// Work does what ordinary jobs do: it sorts, encodes, decodes and compresses.
package main

import (
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
)

type row struct {
	Name  string
	Score int
}

func main() {
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]row, 30_000)
	for i := range rows {
		rows[i] = row{"row " + strconv.Itoa(i), random.IntN(1e6)}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.Score, b.Score) })

	text, err := json.Marshal(rows)
	check(err)
	var decoded []row
	check(json.Unmarshal(text, &decoded))

	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.DefaultCompression)
	check(err)
	_, err = w.Write(text)
	check(err)
	check(w.Close())
	fmt.Println(len(decoded), crc32.ChecksumIEEE(packed.Bytes()))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
