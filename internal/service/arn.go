package service

import "github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"

// ARN gives the service's, in the form that names its cluster. It is the request's own name if the service could not be read.
func (r *run) ARN() string {
	if r.service == nil {
		return r.request.Service
	}
	return awsapi.ServiceARN(r.serviceARN(), r.identity.Cluster, r.identity.Service)
}
