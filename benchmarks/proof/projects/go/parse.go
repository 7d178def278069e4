// Package logstat summarises access logs.
package logstat

import (
	"fmt"
	"strconv"
	"strings"
)

type Request struct {
	Path   string
	Status int
}

// Parse reads a line such as "GET /a 200".
func Parse(line string) (Request, error) {
	fields := strings.Fields(line)
	if len(fields) != 3 {
		return Request{}, fmt.Errorf("%q needs three fields", line)
	}
	status, err := strconv.Atoi(fields[2])
	return Request{trimQuery(fields[1]), status}, err
}

func trimQuery(path string) string {
	path, _, _ = strings.Cut(path, "?")
	return path
}
