PACKAGES = ./...

test:
	go test $(PACKAGES)
