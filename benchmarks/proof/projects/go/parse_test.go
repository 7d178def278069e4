package logstat

import "testing"

func TestParse(t *testing.T) {
	got, _ := Parse("GET /a?page=2 200")
	if want := (Request{"/a", 200}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParseBadStatus(t *testing.T) {
	if _, err := Parse("GET /a ok"); err == nil {
		t.Error("a word is no status")
	}
}

func TestTrimQuery(t *testing.T) {
	if got := trimQuery("/a?b"); got != "/a" {
		t.Errorf("got %q", got)
	}
}
