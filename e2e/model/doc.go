// Package model plays random weeks of a team's life through the CLI and the simulator. After each event it
// compares AWS with a small model of what a person expects, which shares no code with the product.
//
//	go test ./e2e/model -args -weeks=500 -first=1000
//	go test ./e2e/model -v -args -only=1234    # one week, cut down to what fails, with each command's log
package model
