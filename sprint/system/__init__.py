"""Git, processes, files, the clock and text. Nothing here knows about backlogs or firings."""
