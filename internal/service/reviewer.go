package service

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
)

// reviewer adds the findings that only a plan ForReview has.
type reviewer struct{ *Plan }

// reviewService says what the reads of the service have shown, and how far they got.
func (p reviewer) reviewService(ctx context.Context) {
	name := "service " + p.Service
	if p.service == nil { // it may only be its controller that could not be opened
		if p.service, _ = p.Services.Read(awsapi.Optional(ctx), p.request.Cluster, p.request.Service, 0); p.service == nil {
			p.Object(name, p.Unread)
			return
		}
	}
	p.Account = awsapi.Account(aws.ToString(p.service.ServiceArn))
	if err := awsapi.CheckAccount(aws.ToString(p.service.ServiceArn), p.account); err != nil {
		p.note(plain.Finding{Subject: name, Status: plain.StatusFailed, Detail: fmt.Sprintf("is in account %s, but the config allows only %s", p.Account, p.account)}, err)
	} else {
		p.noteOK(name, "is active in account %s, %s", p.Account, p.Region)
	}
	if p.watch == nil { // which open sets once it has the controller
		if controller.TypeOf(p.service) == types.DeploymentControllerTypeCodeDeploy {
			name = "CodeDeploy group"
		}
		p.Object(name, p.Unread)
		return
	}
	if application, group := p.controller.Group(); group != "" {
		p.noteOK("CodeDeploy group "+application+"/"+group, "deploys this service")
	}
	switch {
	case p.read.IsZero():
		p.Object("deployment config", p.Unread)
	case p.Unread != nil:
		p.Object("deployments", p.Unread)
	default:
		p.reviewFlight()
		p.reviewEvidence()
	}
}

func (p reviewer) reviewFlight() {
	flight := p.past.State.InFlight
	if flight == nil {
		p.noteOK("deployments", "have all ended")
		return
	}
	next, routine := start.Outlook(flight, p.limits)
	finding := plain.Finding{Subject: flight.String(), Status: plain.StatusUnknown, Detail: flight.Describe() + "; a deploy would " + next}
	if routine {
		finding.Status = plain.StatusOK
	}
	p.note(finding, nil)
}

func (p reviewer) reviewEvidence() {
	if p.Object("release", p.unjudgeable); p.unjudgeable != nil || p.request.NoWait {
		return
	}
	for _, alarm := range p.request.Alarms {
		p.noteOK("alarm "+alarm, "exists, and can be read")
	}
	if p.request.Judge5xx {
		p.noteOK("5xx rate", "can be read from the load balancer")
	}
}

func (p reviewer) noteOK(subject, format string, args ...any) {
	p.note(plain.Finding{Subject: subject, Status: plain.StatusOK, Detail: fmt.Sprintf(format, args...)}, nil)
}
