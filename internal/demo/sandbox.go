package demo

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

var sandboxSpeeds = speeds{moving: 20, waiting: 120}

// Sandbox is the demo's account on a loopback port.
type Sandbox struct {
	listener net.Listener
	cloud    *sim.Sim
}

// Listen opens the port, or a free one if that is 0. With realTime, AWS takes as long as it does.
func Listen(port int, realTime bool) (*Sandbox, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("opening the sandbox's port: %w", err)
	}
	if realTime {
		return &Sandbox{listener, NewAccount(sim.DefaultTimings())}, nil
	}
	return &Sandbox{listener, newFastAccount(sandboxSpeeds)}, nil
}

// Variable is an environment variable.
type Variable struct{ Name, Value string }

// Variables point an AWS SDK or CLI at the sandbox.
func (s *Sandbox) Variables() []Variable {
	return []Variable{
		{"AWS_ENDPOINT_URL", "http://" + s.listener.Addr().String()},
		{"AWS_REGION", sim.DefaultRegion},
		{"AWS_DEFAULT_REGION", sim.DefaultRegion},
		{"AWS_EC2_METADATA_DISABLED", "true"},
		{"AWS_ACCESS_KEY_ID", "sandbox"},
		{"AWS_SECRET_ACCESS_KEY", "sandbox"},
	}
}

// Tags lists the words in an image's tag that choose what its tasks do.
func Tags() string {
	var lines strings.Builder
	for line := range slices.Chunk(slices.Sorted(slices.Values(append(sim.Behaviours(), sim.ErrorsTag, sim.HangTag, sim.LaggyTag, sim.NoisyTag, sim.WarmUpTag))), 8) {
		fmt.Fprintf(&lines, "  %s\n", strings.Trim(fmt.Sprint(line), "[]"))
	}
	return lines.String()
}

// Serve answers calls until the context ends.
func (s *Sandbox) Serve(ctx context.Context) error {
	server := &http.Server{Handler: s.cloud, ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	stop := context.AfterFunc(ctx, func() { server.Close() })
	defer stop()
	if err := server.Serve(s.listener); ctx.Err() == nil {
		return fmt.Errorf("serving the sandbox: %w", err)
	}
	return nil
}

// Close frees the port of a sandbox that will not serve.
func (s *Sandbox) Close() error { return s.listener.Close() }
