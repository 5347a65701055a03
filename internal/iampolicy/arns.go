package iampolicy

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

func (s Needs) resourceIn(service, region, account, resource string) string {
	return arn.ARN{Partition: s.Partition, Service: service, Region: region, AccountID: account, Resource: resource}.String()
}

func (s Needs) resource(service, resource string) string {
	return s.resourceIn(service, s.Region, s.Account, resource)
}

func (s Needs) clusterARN() string { return s.resource("ecs", "cluster/"+s.Cluster) }

func (s Needs) inCluster(kind, name string) string {
	return s.resource("ecs", kind+"/"+s.Cluster+"/"+name)
}

func (s Needs) serviceARN() string { return cmp.Or(s.ARN, s.inCluster("service", s.Name)) }

func (s Needs) families() (all []string) {
	for _, def := range s.Definitions {
		all = append(all, s.resource("ecs", "task-definition/"+aws.ToString(def.Family)+":*"))
	}
	return all
}

func (s Needs) roles() (all []string) {
	for _, def := range s.Definitions {
		all = append(all, s.roleARNs(def.TaskRoleArn, def.ExecutionRoleArn)...)
	}
	return all
}

func (s Needs) roleARNs(roles ...*string) (all []string) {
	for _, role := range aws.ToStringSlice(roles) {
		if arn.IsARN(role) {
			all = append(all, role)
		} else if role != "" {
			all = append(all, s.resourceIn("iam", "", s.Account, "role/"+role))
		}
	}
	return all
}

// parameter takes a name, a path or an ARN. IAM knows nothing of a :version or :label.
func (s Needs) parameter(region, name string) string {
	account := s.Account
	if parts, err := arn.Parse(name); err == nil {
		region, account, name = parts.Region, parts.AccountID, strings.TrimPrefix(parts.Resource, "parameter")
	}
	name, _, _ = strings.Cut(name, ":")
	if strings.HasPrefix(name, "/aws/service/") { // AWS's public parameters have no account
		account = ""
	}
	return s.resourceIn("ssm", cmp.Or(region, s.Region), account, "parameter/"+strings.Trim(name, "/"))
}

func (s Needs) below(path string) string {
	return strings.TrimSuffix(s.parameter(s.Region, path), "/") + "/*"
}
