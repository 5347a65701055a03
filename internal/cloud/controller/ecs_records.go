package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
)

// This file reads and stops service deployments: ECS's lasting record of each deployment.

const (
	lossOfRecords = "without service deployments, a revert replaces the old tasks instead of keeping them, and rollback relies on tags"

	// ECS records the first deployment of a service within this time of its creation.
	firstRecordLag = 2 * time.Minute
	recentRecords  = 10
)

// listRecords gives service deployments, newest first.
func (m *ecsController) listRecords(ctx context.Context, limit int, statuses ...types.ServiceDeploymentStatus) ([]types.ServiceDeploymentBrief, error) {
	in := &ecs.ListServiceDeploymentsInput{Cluster: &m.cluster, Service: &m.name, Status: statuses, MaxResults: aws.Int32(int32(limit))}
	var all []types.ServiceDeploymentBrief
	for more := true; more && len(all) < limit; {
		out, err := m.clients.ECS().ListServiceDeployments(ctx, in)
		if err != nil {
			return nil, err
		}
		all = append(all, out.ServiceDeployments...)
		in.NextToken, more = out.NextToken, aws.ToString(out.NextToken) != ""
	}
	slices.SortStableFunc(all, func(a, b types.ServiceDeploymentBrief) int {
		return aws.ToTime(b.CreatedAt).Compare(aws.ToTime(a.CreatedAt))
	})
	return all, nil
}

// deploymentID gives the ecs-svc/ id, which shares its digits with the service revision.
func deploymentID(serviceRevisionARN *string) string {
	return "ecs-svc/" + awsapi.ShortName(aws.ToString(serviceRevisionARN))
}

// findRecord gives this deployment's entry in the list, if it shows yet, and whether a newer
// deployment stands above it.
func (d *ecsDeployment) findRecord(ctx context.Context) (ours *types.ServiceDeploymentBrief, overtaken bool, err error) {
	all, err := d.listRecords(ctx, recentRecords)
	ours = find(all, func(brief types.ServiceDeploymentBrief) bool {
		return deploymentID(brief.TargetServiceRevisionArn) == d.id
	})
	if ours == nil {
		return nil, false, err
	}
	d.arn = aws.ToString(ours.ServiceDeploymentArn)
	return ours, aws.ToTime(all[0].CreatedAt).After(aws.ToTime(ours.CreatedAt)), nil
}

// isOvertaken tells a deployment that a newer one stopped from one that failed. The service may
// not show that yet.
func (d *ecsDeployment) isOvertaken(ctx context.Context) bool {
	if status := d.status(); status != types.ServiceDeploymentStatusStopped && status != types.ServiceDeploymentStatusStopRequested {
		return false
	}
	_, overtaken, _ := d.findRecord(awsapi.Optional(ctx))
	return overtaken
}

// readRecord leaves the record as it was while AWS does not show it yet.
func (d *ecsDeployment) readRecord(ctx context.Context) error {
	d.recordRead = time.Now()
	if d.arn == "" {
		if ours, _, err := d.findRecord(ctx); ours == nil {
			return err
		}
	}
	record, err := d.describeRecord(ctx, d.arn)
	if record != nil {
		d.record = record
	}
	return err
}

func (m *ecsController) describeRecord(ctx context.Context, arn string) (*types.ServiceDeployment, error) {
	out, err := m.clients.ECS().DescribeServiceDeployments(ctx, &ecs.DescribeServiceDeploymentsInput{ServiceDeploymentArns: []string{arn}})
	if err != nil || len(out.ServiceDeployments) == 0 {
		return nil, err
	}
	return &out.ServiceDeployments[0], nil
}

func (d *ecsDeployment) status() types.ServiceDeploymentStatus {
	if d.record == nil {
		return ""
	}
	return d.record.Status
}

func isRollingBack(status types.ServiceDeploymentStatus) bool {
	return strings.HasPrefix(string(status), "ROLLBACK_") && status != types.ServiceDeploymentStatusRollbackFailed
}

func isUnderWay(status types.ServiceDeploymentStatus) bool {
	return status == types.ServiceDeploymentStatusPending || status == types.ServiceDeploymentStatusInProgress
}

// Undo names this one deployment, so unlike UpdateService it cannot hit a rival's. The end of ctx
// ends the search for the deployment's record, and never the write.
func (d *ecsDeployment) Undo(ctx context.Context) error {
	for d.arn == "" {
		ours, overtaken, err := d.findRecord(ctx)
		switch {
		case overtaken:
			return ErrReplaced
		case ours != nil && isRollingBack(ours.Status):
			d.undone = true
			return nil
		case ours != nil && !isUnderWay(ours.Status):
			return ErrCannotUndo
		case ours == nil && (err != nil || awsapi.Sleep(ctx, 250*time.Millisecond) != nil):
			d.warnDegraded(err, lossOfRecords)
			return ErrCannotUndo
		}
	}
	ctx = context.WithoutCancel(ctx)
	write := func(ctx context.Context) error {
		_, err := d.clients.ECS().StopServiceDeployment(ctx, &ecs.StopServiceDeploymentInput{
			ServiceDeploymentArn: &d.arn, StopType: types.StopServiceDeploymentStopTypeRollback,
		})
		return err
	}
	rollingBack := func(ctx context.Context) (bool, error) { return isRollingBack(d.glance(awsapi.Once(ctx))), nil }
	err := writeChecked(ctx, quickLooks, write, rollingBack)
	if err == nil {
		d.undone, d.recordRead = true, time.Now()
		return nil
	}
	d.warnDegraded(err, "without ECS's own rollback, a revert replaces the old tasks instead of keeping them")
	switch {
	case awsapi.IsDenied(err):
	case isRollingBack(d.glance(ctx)):
		return nil
	case d.isOvertaken(ctx):
		return ErrReplaced
	}
	return errors.Join(ErrCannotUndo, err)
}

// lastSuccessful gives the revision to which ECS would roll back, or "".
func (m *ecsController) lastSuccessful(ctx context.Context, inFlight string) string {
	ctx = awsapi.Optional(ctx)
	successful, err := m.listRecords(ctx, 2, types.ServiceDeploymentStatusSuccessful)
	// The deployment in flight may have succeeded since the service was read.
	successful = slices.DeleteFunc(successful, func(brief types.ServiceDeploymentBrief) bool {
		return deploymentID(brief.TargetServiceRevisionArn) == inFlight
	})
	if len(successful) == 0 {
		m.warnDegraded(err, lossOfRecords)
		return ""
	}
	arn := aws.ToString(successful[0].TargetServiceRevisionArn)
	revisions, err := m.clients.ServiceRevisions(ctx, arn)
	m.warnDegraded(err, lossOfRecords)
	return aws.ToString(revisions[arn].TaskDefinition)
}

func (m *ecsController) Digests(ctx context.Context, id string) map[string]string {
	arn := serviceRevisionARN(m.serviceARN, m.cluster, id)
	revisions, _ := m.clients.ServiceRevisions(awsapi.Optional(ctx), arn)
	return digestsOf(revisions[arn])
}

// KnownDigests gives a deployment's images by container, if ECS's record of them has been read already.
func KnownDigests(clients *awsapi.Clients, service *types.Service, id string) map[string]string {
	revision, _ := clients.ResolvedServiceRevision(serviceRevisionARN(aws.ToString(service.ServiceArn), aws.ToString(service.ClusterArn), id))
	return digestsOf(revision)
}

func serviceRevisionARN(serviceARN, cluster, id string) string {
	account, _, _ := strings.Cut(serviceARN, ":service/")
	return strings.Join([]string{account + ":service-revision", awsapi.ShortName(cluster), awsapi.ShortName(serviceARN), awsapi.ShortName(id)}, "/")
}

func digestsOf(revision types.ServiceRevision) map[string]string {
	digests := map[string]string{}
	for _, image := range revision.ContainerImages {
		if digest := aws.ToString(image.ImageDigest); digest != "" {
			digests[aws.ToString(image.ContainerName)] = digest
		}
	}
	return digests
}

func (m *ecsController) Records(ctx context.Context, limit int) ([]history.Record, error) {
	briefs, err := m.listRecords(ctx, limit)
	if err != nil || len(briefs) == 0 {
		return nil, err
	}
	slices.Reverse(briefs)
	if isWhole := len(briefs) < limit && aws.ToTime(briefs[0].CreatedAt).Before(m.created.Add(firstRecordLag)); !isWhole {
		before, err := m.servedBefore(ctx, briefs[0])
		if err != nil {
			return nil, err
		}
		briefs = slices.Concat(before, briefs)
	}
	var arns []string
	for _, brief := range briefs {
		arns = append(arns, aws.ToString(brief.TargetServiceRevisionArn))
	}
	revisions, err := m.clients.ServiceRevisions(ctx, arns...)
	if err != nil {
		return nil, err
	}
	records := make([]history.Record, len(briefs))
	for i, brief := range briefs {
		found := revisions[arns[i]]
		records[i] = history.Record{
			ID: deploymentID(&arns[i]), Revision: aws.ToString(found.TaskDefinition), Digests: digestsOf(found),
			Time: aws.ToTime(brief.CreatedAt), Ended: aws.ToTime(brief.FinishedAt),
			Ending: endingOf(brief.Status, i == len(briefs)-1), Reason: aws.ToString(brief.StatusReason),
		}
		records[i].Unresolved = len(found.ContainerImages) > 0 && len(records[i].Digests) == 0
	}
	if last := len(records) - 1; last > 0 && records[last-1].Ending == history.Overtaken && records[last].Ending == history.InFlight &&
		records[last-1].Revision == records[last].Revision {
		records[last-1].HadTraffic = m.replacesOnly(ctx, briefs[last], arns[last-1])
	}
	return records, nil
}

// servedBefore gives what the oldest listed deployment replaced, whose own record has expired or was not read.
func (m *ecsController) servedBefore(ctx context.Context, oldest types.ServiceDeploymentBrief) ([]types.ServiceDeploymentBrief, error) {
	record, err := m.describeRecord(ctx, aws.ToString(oldest.ServiceDeploymentArn))
	if record == nil || len(record.SourceServiceRevisions) != 1 {
		return nil, err
	}
	return []types.ServiceDeploymentBrief{{TargetServiceRevisionArn: record.SourceServiceRevisions[0].Arn, Status: types.ServiceDeploymentStatusSuccessful}}, nil
}

// replacesOnly reports whether a deployment in flight takes all its traffic from one service revision.
func (m *ecsController) replacesOnly(ctx context.Context, brief types.ServiceDeploymentBrief, source string) bool {
	record, _ := m.describeRecord(awsapi.Optional(ctx), aws.ToString(brief.ServiceDeploymentArn)) // unread, it shows nothing
	if record == nil {
		return false
	}
	serving := slices.DeleteFunc(record.SourceServiceRevisions, func(s types.ServiceRevisionSummary) bool {
		return s.RunningTaskCount == 0 || (s.RequestedProductionTrafficWeight != nil && *s.RequestedProductionTrafficWeight == 0)
	})
	return len(serving) == 1 && aws.ToString(serving[0].Arn) == source
}

func endingOf(status types.ServiceDeploymentStatus, newest bool) history.Ending {
	switch {
	case status == types.ServiceDeploymentStatusSuccessful:
		return history.Served
	case isUnderWay(status):
		return history.InFlight
	case isRollingBack(status):
		return history.RolledBack
	case newest || status == types.ServiceDeploymentStatusRollbackFailed:
		return history.GaveUp
	}
	return history.Overtaken
}
