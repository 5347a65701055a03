package service

import "github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"

// ARN gives the service's ARN, in the form that names its cluster. If the service could not be read, it gives
// the name in the request.
func (r *run) ARN() string {
	if r.service == nil {
		return r.request.Service
	}
	return awsapi.ServiceARN(r.serviceARN(), r.identity.Cluster, r.identity.Service)
}
