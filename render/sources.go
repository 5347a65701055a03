package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/varfile"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// sources reads files and parameters, each once for all the renders that share a Cache.
type sources struct {
	cache  *Cache
	config func(context.Context) (aws.Config, error)
	stdin  io.Reader
}

// clients returns the AWS clients, asking for the config only now that it is needed.
func (s sources) clients(ctx context.Context) (*awsapi.Clients, error) {
	return cached(ctx, s.cache, cacheKey{kind: "clients"}, func() (*awsapi.Clients, error) {
		if s.config == nil {
			return nil, errors.New("the input refers to AWS, but render.Options.AWS is not set")
		}
		config, err := s.config(ctx)
		if err != nil {
			return nil, err
		}
		return awsapi.New(config), nil
	})
}

// readOnce gives every render of a release the same bytes, since a pipe has them only once.
func (s sources) readOnce(ctx context.Context, path, name string) ([]byte, document.Problems) {
	type content struct {
		data     []byte
		problems document.Problems
	}
	file, _ := cached(context.WithoutCancel(ctx), s.cache, cacheKey{"file", path}, func() (file content, _ error) {
		if path != "-" {
			file.data, file.problems = document.ReadFile(path)
		} else if s.stdin != nil {
			file.data, file.problems = document.Read(name, s.stdin)
		}
		return file, nil
	})
	return file.data, file.problems
}

func (s sources) readVarFile(ctx context.Context, path string) (varFile, error) {
	if !vars.IsURL(path) {
		ctx = context.WithoutCancel(ctx) // a pipe has its bytes only once
	}
	return cached(ctx, s.cache, cacheKey{"var file", path}, func() (file varFile, err error) {
		if vars.IsURL(path) {
			file.set, file.problems, err = varfile.Read(ctx, path, s.clients)
		} else {
			file.set, file.problems = vars.Load(path)
		}
		return file, err
	})
}

func (s sources) readPath(ctx context.Context, path string) ([]parameter, error) {
	return cached(ctx, s.cache, cacheKey{"path", path}, func() (found []parameter, err error) {
		clients, err := s.clients(ctx)
		if err != nil {
			return nil, err
		}
		pages := ssm.NewGetParametersByPathPaginator(clients.SSM(), &ssm.GetParametersByPathInput{Path: &path, Recursive: aws.Bool(true)})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, fmt.Errorf("reading SSM path %s: %w", path, err)
			}
			for _, p := range page.Parameters {
				if !strings.HasPrefix(aws.ToString(p.Name), store.Root) { // holds and journals are no app's variables
					found = append(found, parameterOf(p))
				}
			}
		}
		slices.SortFunc(found, func(a, b parameter) int { return cmp.Compare(a.name, b.name) })
		return slices.CompactFunc(found, func(a, b parameter) bool { return a.name == b.name }), nil
	})
}

func (s sources) readNames(ctx context.Context, names []string) ([]parameter, error) {
	return cached(ctx, s.cache, cacheKey{"names", strings.Join(names, " ")}, func() (found []parameter, err error) {
		clients, err := s.clients(ctx)
		if err != nil {
			return nil, err
		}
		out, err := clients.SSM().GetParameters(ctx, &ssm.GetParametersInput{Names: names})
		if err != nil {
			return nil, fmt.Errorf("reading the ${ssm:} parameters: %w", err)
		}
		for _, p := range out.Parameters {
			found = append(found, parameterOf(p))
		}
		return found, nil
	})
}
