// Package golden compares output with the files in testdata.
package golden

import (
	"os"
	"testing"
)

func Read(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func Equal(t *testing.T, name, got string) {
	if want := Read(t, name); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
