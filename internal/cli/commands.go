package cli

import (
	"context"

	"github.com/ecsdeploy/ecsdeploy/deploy"
)

//go:generate go test -run IsCurrent -update

// command describes a command to the parser, the help, the shells and the manual.
type command struct {
	name    string
	summary string
	// details is a paragraph or two of plain text, wrapped by hand at 100 columns.
	details  string
	examples []string
	flags    []*flag
	// args names the arguments in the usage line. If it is empty, any is refused.
	args string
	// standalone commands read no config file. The others do before they run.
	standalone bool
	// failure, if set, is the exit code of every error, bad usage included.
	failure int
	// verb is set if the command's result is a release's, which every error then becomes.
	verb deploy.Verb
	// describesConfig means that it reads no other environment's images, since a role may want its policy before it can.
	describesConfig bool
	run             func(context.Context, *invocation) error
}

// commands lists the commands in the order of the help.
func commands() []*command {
	return []*command{
		// Releasing.
		deployCommand(),
		rollbackCommand(),
		restartCommand(),
		waitCommand(),
		promoteCommand(),
		abortCommand(),
		holdCommand(),
		unholdCommand(),
		renderCommand(),
		registerCommand(),
		runCommand(),
		// Looking.
		statusCommand(),
		historyCommand(),
		diffCommand(),
		checkCommand(),
		// Housekeeping.
		initCommand(),
		iamPolicyCommand(),
		pruneCommand(),
		// Trying it out.
		demoCommand(),
		sandboxCommand(),
		// About the program.
		completionCommand(),
		schemaCommand(),
		versionCommand(),
		helpCommand(),
	}
}
