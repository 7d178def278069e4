package logstat

import (
	"fmt"
	"strings"
)

// FirstError is the lowest status that counts as an error.
var FirstError = 500

func IsError(status int) bool {
	return status >= FirstError
}

// Report leaves out the lines that it cannot read.
func Report(log string) string {
	requests, errors := 0, 0
	for _, line := range strings.Split(log, "\n") {
		request, err := Parse(line)
		if err != nil {
			continue
		}
		requests++
		if IsError(request.Status) {
			errors++
		}
	}
	return fmt.Sprintf("%d requests, %d errors\n", requests, errors)
}
