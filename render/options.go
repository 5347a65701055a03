package render

import (
	"context"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// Options says what to render. It needs a Template, a Base or both.
type Options struct {
	// AWS is called at most once, and only if something refers to AWS.
	AWS func(context.Context) (aws.Config, error)

	// Template is the path of a task definition in JSON or YAML, or "-" for Stdin.
	Template string
	Stdin    io.Reader
	// Literal says that Template is already rendered: it has no placeholders, and ${ is text.
	Literal bool

	// Base is a registered revision that Template overlays: "current" for the one that serves,
	// "latest" for the family's newest that ecsdeploy did not register, or a name or ARN.
	Base string
	// Serving returns the ARN of the revision that serves. Only "current", "latest" and KeepImages call it.
	Serving func(context.Context) (string, error)
	// KeepImages gives a container that would have no image the one that serves.
	KeepImages bool

	// Container names the app container, which gets the image, the variables from SSM and SetEnv.
	// If empty, it is the only one of the image's repository, or with no image, or that is essential.
	Container string
	// Images holds "REF" for the app container, and "CONTAINER=REF" for any.
	Images []string

	// A ${NAME} comes from Vars, then VarFiles (the later wins), then ConfigVars, then LookupEnv.
	// A var file is a path, or an s3:// URL.
	Vars       map[string]string
	VarFiles   []string
	ConfigVars map[string]string
	// BrokenVars names those of ConfigVars that no placeholder may use, and says why.
	BrokenVars map[string]string
	// VarWarnings says, by name, what to warn of where one of those variables is used.
	VarWarnings map[string]string
	// LookupEnv reads the process environment, like os.LookupEnv. If nil, that is empty.
	LookupEnv func(name string) (string, bool)

	SSM SSM
	// SetEnv sets variables of the app container, over both SSM and the template.
	SetEnv map[string]string
	// SetEnvFiles are dotenv files of more such variables, beneath SetEnv. The later wins.
	SetEnvFiles []string
	// UnsetEnv removes variables and secrets of the app container, whatever gave them.
	UnsetEnv []string

	// Strict also refuses fields that ECS would not register together, such as Fargate with awslogs
	// and no execution role. The commands set it. Leave it off to complete Input yourself.
	Strict bool
	// QuoteNoValues has problems and warnings quote a placeholder in place of its value.
	QuoteNoValues bool

	// Cache, if set, lets several renders share their reads.
	Cache *Cache
}

// SSM says which parameters become a container's environment and secrets.
type SSM struct {
	// Paths are read recursively. The later path wins.
	Paths []SSMPath
	// Replaced lists shared paths that Paths take the place of. A warning names what the app loses by that.
	Replaced []string
	// Uppercase turns db/host into DB_HOST rather than db_host.
	Uppercase bool
	// Containers get the variables as well as the app container.
	Containers []string
}

// SSMPath is a path in Parameter Store, with or without a trailing slash.
type SSMPath struct {
	Path string
	// Optional allows the path to hold no parameters.
	Optional bool
}

// Result is a rendered task definition.
type Result struct {
	Input *ecs.RegisterTaskDefinitionInput
	// Container is the app container's name. It is empty if that is unclear and nothing needed it.
	Container string
	// Base is the ARN of the revision that Options.Base led to.
	Base string
	// TemplateImages holds, by container, the images of Input that the template gave.
	TemplateImages map[string]string
	// SSMVariables and SSMSecrets count the names that came from SSM paths.
	SSMVariables, SSMSecrets int
	// Parameters lists the names that ${ssm:...} placeholders asked for.
	Parameters []string
	// Stacks and Secrets list those that ${cfn:...} and ${secret:...} asked for.
	Stacks, Secrets []string
	// Origins are tags to register beside those of Input. They tell a later render, which has this
	// revision as its base or as what serves, which images and variables a release set, and
	// spare the base "latest" its search through ecsdeploy's own revisions.
	Origins []types.Tag
	Remarks
}

// Remarks is what the user should be told about a render that succeeded.
type Remarks struct {
	// Warnings point at what may be a mistake.
	Warnings []Problem
	// Notes say what was decided, such as the base taken and the names read from the environment.
	Notes []string
	// Sensitive holds values to mask wherever the result is shown. Warnings, notes and errors are
	// masked already.
	Sensitive []string
}

// Problem is a fault in the input. File is empty if it lies in the options; Line and Column count
// from 1, and are 0 if unknown.
type Problem struct {
	File         string
	Line, Column int
	Message      string
}

// String returns "file:line:column: message", with as much of the place as is known.
func (p Problem) String() string {
	return document.Problem{Position: document.Position{File: p.File, Line: p.Line, Column: p.Column}, Message: p.Message}.String()
}

// Error reports bad input: all the problems that were found, in reading order. Any other error
// comes from AWS, or from a function in Options.
type Error struct {
	Problems []Problem
}

// Error returns a line for each problem.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}
