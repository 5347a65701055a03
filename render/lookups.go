package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

const callsAtOnce = 8

// lookups serves ${cfn:} and ${secret:} placeholders.
type lookups struct {
	stacks  ledger[stack]
	secrets ledger[secret]
}

// stack has no status if it does not exist.
type stack struct {
	status  string
	outputs map[string]string
}

// secret has no ARN if it does not exist.
type secret struct {
	arn     string
	deleted bool
}

// ledger holds AWS's answers by name. A name that it lacks is noted, so that all such names can be
// fetched together before the file is interpreted again.
type ledger[T any] struct {
	known  map[string]T
	wanted []string
}

func (l *ledger[T]) find(name string) (answer T, known bool) {
	if answer, known = l.known[name]; !known {
		l.wanted = append(l.wanted, name)
	}
	return answer, known
}

func (l *ledger[T]) names() []string { return slices.Sorted(maps.Keys(l.known)) }

// fetch reads each wanted name once, also across the renders that share a cache.
func (l *ledger[T]) fetch(ctx context.Context, r *renderer, kind string, read func(context.Context, *awsapi.Clients, string) (T, error)) error {
	wanted := slices.Compact(slices.Sorted(slices.Values(l.wanted)))
	answers := make([]T, len(wanted))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(callsAtOnce)
	for i, name := range wanted {
		reads.Go(func() error {
			clients, err := r.sources.clients(ctx)
			if err != nil {
				return err
			}
			if answers[i], err = cached(ctx, r.Cache, cacheKey{kind, name}, func() (T, error) { return read(ctx, clients, name) }); err != nil {
				return fmt.Errorf("reading the %s %s: %w", kind, name, err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	if l.wanted = nil; l.known == nil {
		l.known = map[string]T{}
	}
	for i, name := range wanted {
		l.known[name] = answers[i]
	}
	return nil
}

// settle fetches what a file asks AWS for and interprets it again, until it asks for no more. It
// takes a second round only where a default or a name holds another such placeholder.
func (r *renderer) settle(ctx context.Context, read *interpretation, again func() *interpretation) (*interpretation, error) {
	stacks, secrets := &r.lookups.stacks, &r.lookups.secrets
	for len(r.parameters.wanted)+len(stacks.wanted)+len(secrets.wanted) > 0 {
		reads, ctx := errgroup.WithContext(ctx)
		reads.Go(func() error { return r.fetchParameters(ctx) })
		reads.Go(func() error { return stacks.fetch(ctx, r, "stack", readStack) })
		reads.Go(func() error { return secrets.fetch(ctx, r, "secret", readSecret) })
		if err := reads.Wait(); err != nil {
			return nil, err
		}
		if read = again(); len(read.problems) > 0 {
			return nil, r.failure(read.problems)
		}
	}
	return read, nil
}

func (l *lookups) output(name string) (vars.Value, bool) {
	stackName, key, _ := strings.Cut(name, ".")
	if !grammar().name.MatchString(stackName) || !grammar().name.MatchString(key) {
		return vars.Value{Unusable: fmt.Sprintf("asks for %q; write the stack's name, a dot and the output's name", name)}, true
	}
	s, known := l.stacks.find(stackName)
	text, found := s.outputs[key]
	value := vars.Value{Text: text, Pending: !known}
	if strings.HasSuffix(s.status, "_IN_PROGRESS") {
		value.Warning = fmt.Sprintf("may be about to change, since the stack is in %s", s.status)
	}
	switch {
	case found, !known:
	case s.status == "":
		value.Missing = fmt.Sprintf("CloudFormation has no stack %s in this account and region", stackName)
	default:
		value.Missing = fmt.Sprintf("the stack %s, in %s, has no output %s%s", stackName, s.status, key, document.Suggest(key, slices.Collect(maps.Keys(s.outputs))))
	}
	return value, found
}

func readStack(ctx context.Context, clients *awsapi.Clients, name string) (stack, error) {
	out, err := clients.CloudFormation().DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	switch {
	case awsapi.Code(err) == "ValidationError" && awsapi.Says(err, "does not exist"):
		return stack{}, nil
	case err != nil || len(out.Stacks) == 0:
		return stack{}, err
	}
	found := stack{status: string(out.Stacks[0].StackStatus), outputs: map[string]string{}}
	for _, output := range out.Stacks[0].Outputs {
		found.outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return found, nil
}

func (l *lookups) secretARN(name string) (vars.Value, bool) {
	own := name
	if parts, err := arn.Parse(name); err == nil {
		own = strings.TrimPrefix(parts.Resource, "secret:")
	}
	if !grammar().secret.MatchString(own) {
		return vars.Value{Unusable: fmt.Sprintf("asks for %q, which cannot be a secret's name; a JSON key goes after the brace, as in ${secret:NAME}:KEY::", name)}, true
	}
	switch s, known := l.secrets.find(name); {
	case !known:
		return vars.Value{Pending: true}, false
	case s.arn == "":
		return vars.Value{Missing: fmt.Sprintf("Secrets Manager has no secret %s in this account and region", name)}, false
	case s.deleted:
		return vars.Value{Missing: fmt.Sprintf("the secret %s is scheduled for deletion, so no task can read it", name)}, false
	default:
		return vars.Value{Text: s.arn}, true
	}
}

func readSecret(ctx context.Context, clients *awsapi.Clients, name string) (secret, error) {
	out, err := clients.Secrets().DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &name}, func(o *secretsmanager.Options) {
		if parts, err := arn.Parse(name); err == nil {
			o.Region = parts.Region
		}
	})
	switch {
	case awsapi.Code(err) == "ResourceNotFoundException":
		return secret{}, nil
	case err != nil:
		return secret{}, err
	}
	return secret{arn: aws.ToString(out.ARN), deleted: out.DeletedDate != nil}, nil
}
