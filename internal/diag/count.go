package diag

import "fmt"

// Count writes a number with a noun whose plural ends in s: "1 result", "2 results".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
