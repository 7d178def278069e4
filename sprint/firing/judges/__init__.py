"""The files that judge a change: tests, the test runner's settings and the gate's scripts."""
