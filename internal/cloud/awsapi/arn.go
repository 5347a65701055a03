package awsapi

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// ShortName gives the last part of a cluster's, service's or task's ARN, and a name as it is.
func ShortName(nameOrARN string) string { return nameOrARN[strings.LastIndexByte(nameOrARN, '/')+1:] }

// Account gives an ARN's account, or "".
func Account(resource string) string {
	parsed, _ := arn.Parse(resource)
	return parsed.AccountID
}

// CheckAccount refuses an ARN outside the allowed account, if there is one.
func CheckAccount(resource, allowed string) error {
	if account := Account(resource); allowed != "" && account != allowed {
		return fmt.Errorf("these credentials are for account %s, but the config allows only %s", account, allowed)
	}
	return nil
}

// ServiceARN gives a service's ARN in the form that names its cluster, in the account and region of any other
// ECS resource.
func ServiceARN(sibling, cluster, service string) string {
	parsed, _ := arn.Parse(sibling)
	parsed.Resource = "service/" + ShortName(cluster) + "/" + ShortName(service)
	return parsed.String()
}
