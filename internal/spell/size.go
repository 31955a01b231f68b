package spell

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// sizePrefixes are the powers of 1024, from the first.
const sizePrefixes = "KMGTP"

var sizeText = regexp.MustCompile(`^` + number + ` ?(?:B|BYTES?|([` + sizePrefixes + `])I?B?)$`)

// Size reads a number of bytes such as "64MiB" or "1.5 gb", in any letter case. As in
// Docker, M, MB and MiB all mean 1024² bytes. It refuses a number with no unit.
func Size(text string) (int64, error) {
	clean := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	match := sizeText.FindStringSubmatch(clean)
	switch {
	case len(clean) <= maxQuantity && bareNumber.MatchString(clean):
		return 0, fmt.Errorf("%s needs a unit: write %q", clean, likelySize(clean))
	case len(clean) > maxQuantity || match == nil:
		return 0, fmt.Errorf(`%.40q is not a size: write one like "512KiB", "64MiB" or "1.5GiB"`, text)
	}
	unit := int64(1)
	if prefix := match[2]; prefix != "" {
		unit <<= 10 * (1 + strings.Index(sizePrefixes, prefix))
	}
	n, ok := whole(times(match[1], unit))
	if !ok {
		return 0, fmt.Errorf("%q is too large: a size is below 8192PiB", text)
	}
	return n, nil
}

// likelySize guesses the unit of a bare number: a large one counts bytes.
func likelySize(bare string) string {
	if n, err := strconv.ParseInt(bare, 10, 64); err == nil && n >= 1<<16 {
		return FormatSize(n)
	}
	return bare + "MiB"
}

// FormatSize writes a number of bytes to at most two decimals: "512B", "64MiB", "1.5MiB".
func FormatSize(bytes int64) string {
	n, unit := float64(bytes), "B"
	for _, prefix := range sizePrefixes {
		if max(n, -n) < 1023.995 { // anything more would be rounded to 1024
			break
		}
		n, unit = n/1024, string(prefix)+"iB"
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(n, 'f', 2, 64), "0"), ".") + unit
}
