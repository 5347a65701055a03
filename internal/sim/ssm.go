package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// SSM's limits for a standard parameter.
const (
	keptVersions     = 100
	maxParameterSize = 4096
	maxParameterARN  = 1011
	maxPathLevels    = 15
)

type parameter struct {
	name, kind string
	versions   []string
	modified   time.Time
}

// PutParameter sets a String parameter and returns its ARN.
func (s *Sim) PutParameter(name, value string) string { return s.ssm.put(name, "String", value) }

// PutSecret sets a SecureString parameter and returns its ARN.
func (s *Sim) PutSecret(name, value string) string { return s.ssm.put(name, "SecureString", value) }

// PutList sets a StringList parameter and returns its ARN.
func (s *Sim) PutList(name string, values ...string) string {
	return s.ssm.put(name, "StringList", strings.Join(values, ","))
}

// DeleteParameter removes a parameter. Tasks whose secrets name it can no longer start.
func (s *Sim) DeleteParameter(name string) {
	defer s.enter()()
	delete(s.ssm.parameters, name)
}

func (api *ssmAPI) put(name, kind, value string) string {
	defer api.sim.enter()()
	api.storeParameter(name, kind, value)
	return api.parameterARN(name)
}

func (api *ssmAPI) storeParameter(name, kind, value string) *parameter {
	p := api.parameters[name]
	if p == nil {
		p = &parameter{name: name}
		api.parameters[name] = p
	}
	p.kind, p.versions, p.modified = cmp.Or(kind, p.kind, "String"), append(p.versions, value), api.sim.stamp()
	return p
}

func (api *ssmAPI) parameterARN(name string) string {
	if strings.HasPrefix(name, "arn:") {
		return name
	}
	return api.sim.arn("ssm", "parameter/"+strings.TrimPrefix(name, "/"))
}

// parameter finds a parameter by name or ARN, with an optional :version.
func (api *ssmAPI) parameter(ref string) (p *parameter, version int) {
	path, isARN := strings.CutPrefix(ref, api.sim.arn("ssm", "parameter"))
	name, selector, selected := strings.Cut(path, ":")
	if p = api.parameters[name]; p == nil && isARN {
		p = api.parameters[strings.TrimPrefix(name, "/")]
	}
	if p == nil {
		return nil, 0
	}
	if !selected {
		return p, len(p.versions)
	}
	if n, err := strconv.Atoi(selector); err == nil && n > max(0, len(p.versions)-keptVersions) && n <= len(p.versions) {
		return p, n
	}
	return nil, 0
}

type ssmInput struct {
	Name, Path, NextToken, Type, Value   string
	Names                                []string
	Recursive, WithDecryption, Overwrite bool
	MaxResults                           int
}

// ssmAPI is SSM's Parameter Store.
type ssmAPI struct {
	sim        *Sim
	parameters map[string]*parameter
}

func (api *ssmAPI) operations() operations[ssmInput] {
	return operations[ssmInput]{
		"GetParameter":        api.getParameter,
		"GetParameters":       api.getParameters,
		"GetParametersByPath": api.getParametersByPath,
		"PutParameter":        api.putParameter,
		"DeleteParameter":     api.deleteParameter,
	}
}

var validParameterName = regexp.MustCompile(`^[a-zA-Z0-9_./-]+$`)

func (api *ssmAPI) parameterView(p *parameter, version int, ref string, decrypt bool) obj {
	value := p.versions[version-1]
	if p.kind == "SecureString" && !decrypt {
		sealed := sha256.Sum256([]byte(value))
		value = "AQICAH" + base64.StdEncoding.EncodeToString(sealed[:])
	}
	selector := ":" + strconv.Itoa(version)
	return obj{
		"Name": p.name, "Type": p.kind, "Value": value, "Version": version, "ARN": api.parameterARN(p.name),
		"Selector": when(strings.HasSuffix(ref, selector), selector), "LastModifiedDate": p.modified, "DataType": "text",
	}
}

func (api *ssmAPI) getParameter(in *ssmInput) (obj, error) {
	p, version := api.parameter(in.Name)
	if p == nil {
		return nil, refuse("ParameterNotFound", "")
	}
	return obj{"Parameter": api.parameterView(p, version, in.Name, in.WithDecryption)}, nil
}

func (api *ssmAPI) getParameters(in *ssmInput) (obj, error) {
	if len(in.Names) < 1 || len(in.Names) > 10 {
		return nil, refuse("ValidationException", "1 validation error detected: Value at 'names' failed to satisfy constraint: Member must have length between 1 and 10")
	}
	var found []obj
	var unknown []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(in.Names))) {
		if p, version := api.parameter(name); p != nil {
			found = append(found, api.parameterView(p, version, name, in.WithDecryption))
		} else {
			unknown = append(unknown, name)
		}
	}
	return obj{"Parameters": found, "InvalidParameters": unknown}, nil
}

func (api *ssmAPI) getParametersByPath(in *ssmInput) (obj, error) {
	if !strings.HasPrefix(in.Path, "/") || !validParameterName.MatchString(in.Path) {
		return nil, refuse("ValidationException", `The parameter doesn't meet the parameter name requirements. The parameter name must begin with a forward slash "/".`)
	}
	if in.MaxResults > 10 {
		return nil, refuse("ValidationException", "1 validation error detected: Value at 'maxResults' failed to satisfy constraint: Member must have value less than or equal to 10")
	}
	var names []string
	for name := range api.parameters {
		if rest, ok := strings.CutPrefix(name, strings.TrimSuffix(in.Path, "/")+"/"); ok && (in.Recursive || !strings.Contains(rest, "/")) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	newDice(api.sim, in.Path).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })

	size := cmp.Or(in.MaxResults, 10)
	if api.sim.unsure.ShortPages {
		if in.NextToken == "" {
			return obj{"Parameters": []obj{}, "NextToken": "page-0"}, nil
		}
		size = min(size, 7)
	}
	names, next, err := page(names, in.NextToken, size)
	return obj{"NextToken": next, "Parameters": mapped(names, func(name string) obj {
		return api.parameterView(api.parameters[name], len(api.parameters[name].versions), name, in.WithDecryption)
	})}, err
}

func (api *ssmAPI) putParameter(in *ssmInput) (obj, error) {
	if !validParameterName.MatchString(in.Name) || in.Value == "" {
		return nil, refuse("ValidationException", "A parameter needs a value, and a name of letters, numbers and the symbols .-_/")
	}
	if err := api.checkParameter(in); err != nil {
		return nil, err
	}
	if api.parameters[in.Name] != nil && !in.Overwrite {
		return nil, refuse("ParameterAlreadyExists", "The parameter already exists. To overwrite this value, set the overwrite option in the request to true.")
	}
	return obj{"Version": len(api.storeParameter(in.Name, in.Type, in.Value).versions), "Tier": "Standard"}, nil
}

var (
	reservedParameterName = regexp.MustCompile(`(?i)^/?(aws|ssm)`)
	nestedParameter       = regexp.MustCompile(`(?s){{.*}}`)
)

func (api *ssmAPI) checkParameter(in *ssmInput) error {
	switch {
	case reservedParameterName.MatchString(in.Name):
		return refuse("ValidationException", `Parameter name: can't be prefixed with "aws" or "ssm" (case-insensitive).`)
	case len(api.parameterARN(in.Name)) > maxParameterARN:
		return refuse("ValidationException", "Parameter name: with its ARN, it can't be longer than 1011 characters.")
	case strings.Count(in.Name, "/") > maxPathLevels:
		return refuse("HierarchyLevelLimitExceededException", "A hierarchy can have a maximum of 15 levels.")
	case len(in.Value) > maxParameterSize:
		return refuse("ValidationException", "Standard tier parameters support a maximum parameter value of 4096 characters.")
	case nestedParameter.MatchString(in.Value):
		return refuse("ValidationException", `Parameter value can't nest another parameter. Do not use "{{}}" in the value.`)
	case in.Type == "" && api.parameters[in.Name] == nil:
		return refuse("ValidationException", "A parameter type is required when you create a parameter.")
	}
	return nil
}

func (api *ssmAPI) deleteParameter(in *ssmInput) (obj, error) {
	if api.parameters[in.Name] == nil {
		return nil, refuse("ParameterNotFound", "")
	}
	delete(api.parameters, in.Name)
	return obj{}, nil
}
