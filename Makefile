# `make help` lists the targets. All but lint, test-moto, test-terraform and the release ones need only Go.

FUZZTIME ?= 30s
BUILD_TAGS := aws,bench,moto,release,terraform

.PHONY: build demo test test-race test-property lint vet-platforms test-moto test-terraform test-aws \
	fuzz soak bench docs snapshot test-release release image clean help

build: ## Build bin/ecsdeploy
	go build -o bin/ ./cmd/ecsdeploy

demo: ## Release, fail, revert and roll back on the embedded simulator
	go run ./cmd/ecsdeploy demo

test: ## Run every test that needs only Go
	go test $(TESTFLAGS) ./...

# The random releases reach all the concurrent code. `make test TESTFLAGS='-race -timeout 30m'` takes the rest too.
test-race: ## Check 200 random releases with the race detector
	CGO_ENABLED=1 go test -race -vet=off ./e2e/property

test-property: ## Check 2,000 random releases against the simulator's truth
	go test ./e2e/property -args -scenarios=2000

soak: ## Check 25,000 of them, 2,000 random weeks and as many sequences of commands, and each scenario under both readings of AWS
	go test -timeout 0 -v ./e2e/property -args -scenarios=25000
	go test -timeout 0 ./e2e/model -args -weeks=2000
	go test -timeout 0 ./e2e/scenarios -args -sequences=2000 -every-reading

# A cache that two checkouts share replays findings under the other's paths, which no exclusion matches.
lint: ## Needs golangci-lint and actionlint
	go vet -tags $(BUILD_TAGS) ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/golangci-lint" golangci-lint run
	dead=$$(go run golang.org/x/tools/cmd/deadcode@v0.54.0 -test -tags $(BUILD_TAGS) ./...) && echo "$$dead" && [ -z "$$dead" ]
	actionlint examples/github/*.yml .github/workflows/*.yml

vet-platforms: ## Check that all of it also compiles for macOS and Windows
	GOOS=darwin GOARCH=arm64 go vet ./...
	GOOS=windows GOARCH=amd64 go vet ./...

test-moto: ## Check our requests against moto; needs a python3 that has it
	go test -count=1 -tags moto ./e2e/moto

test-terraform: ## Apply examples/terraform to moto and synthesize examples/cdk; also needs terraform and npm
	go test -count=1 -timeout 20m -tags terraform ./e2e/terraform

test-aws: ## Check the simulator's model against your AWS account (docs/simulator.md)
	go test -count=1 -timeout 120m -parallel 12 -v -tags aws ./internal/sim/contract

fuzz: ## Run each fuzz target for FUZZTIME
	@set -e; for dir in $$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs -n1 dirname | sort -u); do \
		targets=$$(go test -list '^Fuzz' $$dir); \
		for target in $$(echo "$$targets" | grep '^Fuzz'); do \
			echo "$$dir $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$dir; \
		done; \
	done

bench: ## Compare with the baselines on virtual time, then run the Go benchmarks
	go test -count=1 -timeout 60m -v -tags bench ./e2e/bench
	go test -count=1 -timeout 60m -v -tags bench -run TestBench ./e2e/fleets
	go test -run '^$$' -bench . -benchmem ./...

docs: ## Write the generated reference and the config's JSON Schema again
	go generate ./...

snapshot: ## Build every platform's archive into dist/; needs goreleaser
	goreleaser release --snapshot --clean

# TESTFLAGS='-args -every-platform' builds all six archives and both images, and not only this machine's.
test-release: ## Run the demo and a deploy from an archive, the image and a clone, and time start-up; needs goreleaser, ko and crane
	go test -count=1 -timeout 60m -v -bench . -tags release ./e2e/release $(TESTFLAGS)

release: ## Build the archives of the tag that is checked out
	goreleaser release --clean

image: ## Push that tag's image to KO_DOCKER_REPO, and write its SBOM to dist/sbom; needs ko
	export VERSION=$$(git describe --tags --exact-match) && [ -n "$$VERSION" ] && \
		ko build --bare --tags "$$VERSION" --sbom spdx --sbom-dir dist/sbom ./cmd/ecsdeploy

clean: ## Remove what build, lint and the release targets made
	rm -rf bin dist .cache

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-15s %s\n", $$1, $$2}' $(MAKEFILE_LIST)
