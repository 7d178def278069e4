package logstat

import (
	"testing"

	"example.com/logstat/internal/golden"
)

func TestIsError(t *testing.T) {
	for status, want := range map[int]bool{
		200: false,
		404: false,
		500: true,
	} {
		if IsError(status) != want {
			t.Errorf("IsError(%d) should be %v", status, want)
		}
	}
}

func TestReport(t *testing.T) {
	golden.Equal(t, "report.golden", Report(golden.Read(t, "access.txt")))
}
