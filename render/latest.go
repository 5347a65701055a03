package render

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const largestBatch = 16

// baseSearch walks a family from its newest revision down.
type baseSearch struct {
	*renderer
	family string
	newest int
	// earlier is the latest search that a revision seen so far has on record.
	earlier tags.BaseSearch
}

// newestForeign skips our own revisions: a failed release or a revert must not bury the newest
// change that the infrastructure made.
func (r *renderer) newestForeign(ctx context.Context, family string) (*revision, error) {
	clients, err := r.sources.clients(ctx)
	if err != nil {
		return nil, err
	}
	search := &baseSearch{renderer: r, family: family}
	pages := ecs.NewListTaskDefinitionsPaginator(clients.ECS(),
		&ecs.ListTaskDefinitionsInput{FamilyPrefix: &family, Status: types.TaskDefinitionStatusActive, Sort: types.SortOrderDesc})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the revisions of %s: %w", family, err)
		}
		base, err := search.among(ctx, numbersOf(page.TaskDefinitionArns, family))
		if err != nil {
			return nil, err
		}
		if base != nil {
			base.search = tags.BaseSearch{Base: taskdef.Revision(base.arn), Newest: search.newest}
			return base, nil
		}
	}
	return nil, invalid("--base latest: family %s has no active revision that ecsdeploy did not register; use --base current, or name one as --base FAMILY:N", family)
}

// numbersOf gives those of the family's revisions, newest first.
func numbersOf(arns []string, family string) (numbers []int) {
	for _, arn := range arns {
		if taskdef.Family(arn) == family {
			numbers = append(numbers, taskdef.Revision(arn))
		}
	}
	slices.SortFunc(numbers, func(a, b int) int { return b - a })
	return numbers
}

// among looks at one page of revisions, in batches that grow. It gives nil if the base lies further down.
func (s *baseSearch) among(ctx context.Context, numbers []int) (*revision, error) {
	for size := 1; len(numbers) > 0; size = min(2*size, largestBatch) {
		s.newest = max(s.newest, numbers[0])
		var batch []int
		if s.earlier.Passed(numbers[0]) {
			// All above it are ours, so the earlier base is still the one, unless it was deregistered.
			batch, numbers = []int{s.earlier.Base}, slices.DeleteFunc(numbers, s.earlier.Passed)
		} else {
			taken := min(size, len(numbers))
			batch, numbers = numbers[:taken], numbers[taken:]
		}
		if base, err := s.read(ctx, batch); base != nil || err != nil {
			return base, err
		}
	}
	return nil, nil
}

// read gives the first of these revisions that is ACTIVE and not ours, or nil.
func (s *baseSearch) read(ctx context.Context, numbers []int) (*revision, error) {
	batch := make([]*revision, len(numbers))
	reads, readCtx := errgroup.WithContext(ctx)
	for i, number := range numbers {
		reads.Go(func() (err error) {
			batch[i], err = s.describe(readCtx, fmt.Sprintf("%s:%d", s.family, number), types.TaskDefinitionFieldTags)
			if awsapi.Says(err, "unable to describe") { // it has been deleted
				return nil
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	for _, found := range slices.DeleteFunc(batch, func(v *revision) bool { return v == nil || !v.active }) {
		if !tags.Sealed(found.input) {
			return found, nil
		}
		if recorded := tags.ReadBaseSearch(found.input); recorded.Newest > s.earlier.Newest {
			s.earlier = recorded
		}
	}
	return nil, nil
}
