// Package session holds the clients, batchers and caches that one command's services share.
package session

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
)

// Session merges reads that are made side by side, and reads each revision once. It must not outlive a
// command, since a revision's tags change.
type Session struct {
	Clients   *awsapi.Clients
	Services  *awsapi.Services
	Revisions *revision.Store
	Store     *store.Store
	Checker   *preflight.Checker
	// CommandFlags ends every printed command, so that it reaches AWS and the config as this run did.
	CommandFlags string
}

func New(clients *awsapi.Clients) Session {
	return Session{Clients: clients, Services: awsapi.NewServices(clients)}.Renewed()
}

// Renewed gives the session for a further command, which still shares its reads of services with this one.
func (s Session) Renewed() Session {
	s.Revisions, s.Store, s.Checker = revision.NewStore(s.Clients), store.New(s.Clients), preflight.NewChecker(s.Clients)
	return s
}

// Command spells out an ecsdeploy command for services of one cluster. It names them by their ARNs, so that it
// works from any directory, and cannot act in another account. AWS allows no character there that a shell would read.
func (s Session) Command(verb string, services []string, more ...string) string {
	words := []string{"ecsdeploy", verb}
	for _, service := range services {
		words = append(words, "--service", service)
	}
	return strings.TrimSpace(strings.Join(append(append(words, more...), s.CommandFlags), " "))
}

// CommandFor is Command for one service that has been read.
func (s Session) CommandFor(verb string, service *types.Service, more ...string) string {
	arn := awsapi.ServiceARN(aws.ToString(service.ServiceArn), aws.ToString(service.ClusterArn), aws.ToString(service.ServiceName))
	return s.Command(verb, []string{arn}, more...)
}
