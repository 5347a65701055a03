package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/ecsdeploy/ecsdeploy/internal/demo"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

var (
	portFlag     = &flag{name: "port", value: "N", usage: "the loopback port to listen on; by default a free one"}
	realTimeFlag = &flag{name: "real-time", usage: "take as long as AWS does, and not seconds"}
)

func sandboxCommand() *command {
	return &command{
		name:    "sandbox",
		summary: "serve the embedded simulator on loopback",
		details: "It prints the variables that point ecsdeploy and the AWS CLI at it, and runs until it is\n" +
			"interrupted. Its state lives in memory. An image's tag chooses what the tasks do, as in\n" +
			"shop/web:43-crash.",
		examples:   []string{"ecsdeploy sandbox --port 4599"},
		flags:      []*flag{portFlag, realTimeFlag, outputFlag},
		standalone: true,
		run:        runSandbox,
	}
}

func runSandbox(ctx context.Context, in *invocation) error {
	port, err := strconv.ParseUint(cmp.Or(in.text(portFlag), "0"), 10, 16)
	if err != nil {
		return invalid.Errorf("--port wants a number up to 65535, not %q", in.text(portFlag))
	}
	sandbox, err := demo.Listen(int(port), in.on(realTimeFlag))
	if err != nil {
		return err
	}
	defer sandbox.Close()

	variables := map[string]string{}
	for _, v := range sandbox.Variables() {
		variables[v.Name] = v.Value
	}
	in.log.Plain("A simulated AWS is running. Its cluster shop has these services:\n" + demo.Services +
		"\nThe rule nightly-report runs web's revision, and the schedule cleanup has one of its own." +
		"\nThose behind a load balancer get 200 requests a second. Minutes pass in seconds here." +
		"\nThe alarm shop-web-errors rings when web answers 500." +
		"\nThe cluster shop-staging has a rolling web, worker and api, for trying --image-from.\nPaste this into another shell:\n")
	err = in.print(variables, func(w io.Writer) {
		fmt.Fprintln(w, "unset AWS_PROFILE AWS_SESSION_TOKEN")
		for _, v := range sandbox.Variables() {
			fmt.Fprintf(w, "export %s=%s\n", v.Name, v.Value)
		}
	})
	if err != nil {
		return err
	}
	in.log.Plain("Then try:\n  ecsdeploy deploy --cluster shop --service web --base current --image shop/web:42 --ssm-path /shop/prod/web\n" +
		"  aws --endpoint-url \"$AWS_ENDPOINT_URL\" ecs list-services --cluster shop\n" +
		"A word in the image's tag chooses what its tasks do:\n" + demo.Tags() + "Ctrl+C ends the sandbox.\n")
	return sandbox.Serve(ctx)
}
