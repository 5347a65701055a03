package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// variable is an entry for a container's environment or secrets.
type variable struct {
	name string
	// value is the ARN of a secret.
	value  string
	secret bool
	// path is the SSM path that it came from, if any.
	path string
}

// parameter is what we keep of SSM's answer: never the value of a SecureString.
type parameter struct {
	name, arn, value string
	secure           bool
}

func parameterOf(p types.Parameter) parameter {
	selector := aws.ToString(p.Selector)
	if selector != "" {
		selector = ":" + strings.TrimPrefix(selector, ":")
	}
	kept := parameter{name: aws.ToString(p.Name) + selector, arn: aws.ToString(p.ARN) + selector, secure: p.Type == types.ParameterTypeSecureString}
	if !kept.secure {
		kept.value = aws.ToString(p.Value)
	}
	return kept
}

func (r *renderer) cleanPaths() {
	for _, given := range r.SSM.Paths {
		if !strings.HasPrefix(given.Path, "/") || strings.Contains(given.Path, "//") || !isParameterName(given.Path) {
			r.problems.Add(document.Position{}, "SSM path %q must begin with / and hold only letters, digits, _ . - and single slashes; is a variable unset?", given.Path)
			continue
		}
		given.Path = cleanPath(given.Path)
		r.paths = append(r.paths, given)
	}
}

func cleanPath(path string) string { return cmp.Or(strings.TrimSuffix(path, "/"), "/") }

func isParameterName(name string) bool {
	return grammar().parameter.MatchString(name)
}

func below(path string) string { return strings.TrimSuffix(path, "/") + "/" }

// readPaths returns the variables of all paths, sorted by name. The later path wins.
func (r *renderer) readPaths(ctx context.Context) ([]variable, error) {
	found := make([][]parameter, len(r.paths))
	reads, readCtx := errgroup.WithContext(ctx)
	for i, path := range r.paths {
		reads.Go(func() (err error) {
			found[i], err = r.sources.readPath(readCtx, path.Path)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	failure, byName := &Error{}, map[string]variable{}
	for i, path := range r.paths {
		if len(found[i]) == 0 && !path.Optional {
			failure.add("SSM has no parameters under %s; check the path, account and region, or mark the path optional", path.Path)
		}
		source := map[string]string{}
		for _, p := range found[i] {
			v := r.variableOf(p, path.Path)
			if other, taken := source[v.name]; taken {
				failure.add("the SSM parameters %s and %s both give the variable %s; rename one", other, p.name, v.name)
			}
			source[v.name], byName[v.name] = p.name, v
		}
	}
	if len(failure.Problems) > 0 {
		return nil, failure
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b variable) int { return cmp.Compare(a.name, b.name) }), nil
}

func (r *renderer) variableOf(p parameter, path string) variable {
	v := variable{name: strings.ReplaceAll(strings.TrimPrefix(p.name, below(path)), "/", "_"), value: p.value, secret: p.secure, path: path}
	if r.SSM.Uppercase {
		v.name = strings.ToUpper(v.name)
	}
	if v.secret {
		v.value = p.arn
	}
	return v
}

// parameters serves ${ssm:} placeholders. A name that it does not know yet is noted, so that all
// such names can be fetched together before the file is interpreted again.
type parameters struct {
	// known holds nil for a name that SSM does not have.
	known  map[string]*parameter
	wanted []string
}

func (ps *parameters) lookup(name string) (vars.Value, bool) {
	p, known := ps.known[name]
	switch {
	case strings.Contains(name, "//") || !isParameterName(strings.ReplaceAll(name, ":", "_")):
		return vars.Value{Unusable: fmt.Sprintf("asks for %q, which cannot be a parameter's name", name)}, true
	case !known:
		ps.wanted = append(ps.wanted, name)
		return vars.Value{Pending: true}, false
	case p == nil:
		return vars.Value{}, false
	case p.secure:
		return vars.Value{Unusable: fmt.Sprintf("is a SecureString, which ecsdeploy never decrypts; put it in the container's secrets, with valueFrom %s", p.arn)}, true
	}
	return vars.Value{Text: p.value}, true
}

func (ps *parameters) names() []string { return slices.Sorted(maps.Keys(ps.known)) }

func (r *renderer) fetchParameters(ctx context.Context) error {
	const namesPerCall = 10
	wanted := slices.Compact(slices.Sorted(slices.Values(r.parameters.wanted)))
	var loads []func(context.Context) ([]parameter, error)
	rest := slices.Clone(wanted)
	for _, path := range r.paths { // what lies under a path arrives anyway
		before := len(rest)
		rest = slices.DeleteFunc(rest, func(name string) bool {
			return strings.HasPrefix(name, below(path.Path)) && !strings.Contains(name, ":") && !strings.HasPrefix(name, store.Root)
		})
		if len(rest) < before {
			loads = append(loads, func(ctx context.Context) ([]parameter, error) { return r.sources.readPath(ctx, path.Path) })
		}
	}
	for names := range slices.Chunk(rest, namesPerCall) {
		loads = append(loads, func(ctx context.Context) ([]parameter, error) { return r.sources.readNames(ctx, names) })
	}
	found := make([][]parameter, len(loads))
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(callsAtOnce)
	for i, load := range loads {
		reads.Go(func() (err error) {
			found[i], err = load(readCtx)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	r.parameters.learn(wanted, slices.Concat(found...))
	return nil
}

func (ps *parameters) learn(wanted []string, found []parameter) {
	// A name at the top level may be asked for with or without its slash.
	byName := make(map[string]*parameter, 2*len(found))
	for i, p := range found {
		byName[strings.TrimPrefix(p.name, "/")], byName[p.arn] = &found[i], &found[i]
	}
	if ps.known == nil {
		ps.known = make(map[string]*parameter, len(wanted))
	}
	for _, name := range wanted {
		ps.known[name] = byName[strings.TrimPrefix(name, "/")]
	}
	ps.wanted = nil
}
