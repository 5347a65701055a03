package preflight

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// ECRImage is an image in a private ECR registry.
type ECRImage struct {
	Account, Region, Repository string
	Tag, Digest                 string
}

// The plain, FIPS and dual-stack forms of a registry's host, in any partition.
var ecrRepository = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.` +
		`(?:amazonaws\.(?:com|com\.cn|eu)|on\.aws|on\.amazonwebservices\.com\.cn)(?::443)?/(.+)$`)
})

// ParseECR reads a reference, and reports whether it names a private ECR registry.
func ParseECR(ref string) (ECRImage, bool) {
	image := taskdef.SplitImage(ref)
	parts := ecrRepository().FindStringSubmatch(strings.ToLower(image.Repository))
	if parts == nil {
		return ECRImage{}, false
	}
	return ECRImage{Account: parts[1], Region: parts[2], Repository: parts[3], Tag: image.Tag, Digest: image.Digest}, true
}

// Digest gives the digest that an ECR reference names now. For other registries it gives "",
// and makes no call.
func Digest(ctx context.Context, clients *awsapi.Clients, ref string) (string, error) {
	image, inECR := ParseECR(ref)
	if !inECR || image.Digest != "" {
		return image.Digest, nil
	}
	detail, err := image.describe(awsapi.Optional(ctx), clients)
	return aws.ToString(detail.ImageDigest), err
}

func (i ECRImage) inRegion(o *ecr.Options) { o.Region = i.Region }

func (i ECRImage) describe(ctx context.Context, clients *awsapi.Clients) (ecrtypes.ImageDetail, error) {
	id := ecrtypes.ImageIdentifier{ImageTag: aws.String(cmp.Or(i.Tag, "latest"))}
	if i.Digest != "" { // beside a digest, a pull ignores the tag
		id = ecrtypes.ImageIdentifier{ImageDigest: &i.Digest}
	}
	out, err := clients.ECR().DescribeImages(ctx, &ecr.DescribeImagesInput{
		RegistryId: &i.Account, RepositoryName: &i.Repository, ImageIds: []ecrtypes.ImageIdentifier{id},
	}, i.inRegion)
	if err != nil {
		return ecrtypes.ImageDetail{}, err
	}
	if len(out.ImageDetails) == 0 {
		return ecrtypes.ImageDetail{}, fmt.Errorf("ECR described no image in %s", i.Repository)
	}
	return out.ImageDetails[0], nil
}

func (c *Checker) imageProbes(def *taskdef.Input) []probe {
	var probes []probe
	var seen []string
	for _, container := range def.ContainerDefinitions {
		ref := aws.ToString(container.Image)
		if slices.Contains(seen, ref) {
			continue
		}
		seen = append(seen, ref)
		probes = append(probes, func(ctx context.Context) []Finding {
			finding := once(c, func() Finding { return checkImage(ctx, c.clients, ref) }, "image", ref)
			return []Finding{unlessSpare(finding, def, func(user types.ContainerDefinition) bool { return aws.ToString(user.Image) == ref })}
		})
	}
	return probes
}

func checkImage(ctx context.Context, clients *awsapi.Clients, ref string) Finding {
	finding := func(status Status, detail string) Finding {
		return Finding{Subject: "image " + ref, Status: status, Detail: detail}
	}
	image, inECR := ParseECR(ref)
	if !inECR {
		return finding(Unknown, "is not of an ECR registry, and no other is checked")
	}
	detail, err := image.describe(ctx, clients)
	switch code := awsapi.Code(err); {
	case code == "ImageNotFoundException" || code == "RepositoryNotFoundException":
		if image.mayBeCached(ctx, clients) {
			return finding(Unknown, "is not in ECR yet, but a pull-through cache may fetch it")
		}
		if code == "RepositoryNotFoundException" {
			return finding(Failed, fmt.Sprintf("is not in ECR: account %s has no repository %s in %s", image.Account, image.Repository, image.Region))
		}
		return finding(Failed, "is not in ECR: the repository has no such tag or digest")
	case err != nil:
		return Unreadable("image "+ref, err)
	case detail.ImageStatus == ecrtypes.ImageStatusArchived:
		return finding(Failed, "is archived in ECR, and cannot be pulled until it is restored")
	case detail.ImageStatus == ecrtypes.ImageStatusActivating:
		return finding(Unknown, "is still being restored from ECR's archive")
	}
	return finding(OK, "is in ECR")
}

// mayBeCached reports whether the first pull could still create the image.
func (i ECRImage) mayBeCached(ctx context.Context, clients *awsapi.Clients) bool {
	pages := ecr.NewDescribePullThroughCacheRulesPaginator(clients.ECR(), &ecr.DescribePullThroughCacheRulesInput{RegistryId: &i.Account})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx, i.inRegion)
		if err != nil {
			return looksCached(i.Repository)
		}
		for _, rule := range page.PullThroughCacheRules {
			prefix := strings.TrimSuffix(aws.ToString(rule.EcrRepositoryPrefix), "/")
			if prefix == "ROOT" || strings.HasPrefix(i.Repository, prefix+"/") {
				return true
			}
		}
	}
	return false
}

// looksCached stands in for the rules, which the usual role for pushing images may not read. A
// cache's repositories are PREFIX/NAMESPACE/NAME, and the prefix tends to name the upstream.
func looksCached(repository string) bool {
	prefix, rest, nested := strings.Cut(repository, "/")
	words := []string{"docker", "hub", "ecr", "public", "quay", "k8s", "kubernetes", "ghcr", "gitlab", "azure", "chainguard", "cache", "mirror", "proxy", "upstream"}
	return nested && (strings.Contains(rest, "/") || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(prefix, word) }))
}

// unlessSpare takes the certainty from a failure that concerns only containers which a task can do without.
func unlessSpare(finding Finding, def *taskdef.Input, concerns func(types.ContainerDefinition) bool) Finding {
	awaited := map[string]bool{}
	for _, container := range def.ContainerDefinitions {
		for _, dependency := range container.DependsOn {
			awaited[aws.ToString(dependency.ContainerName)] = true
		}
	}
	if finding.Status == Failed && !slices.ContainsFunc(def.ContainerDefinitions, func(c types.ContainerDefinition) bool {
		return concerns(c) && (revision.IsEssential(c) || awaited[aws.ToString(c.Name)])
	}) {
		finding.Status = Unknown
		finding.Detail += "; its container is not essential, so tasks may start without it"
	}
	return finding
}
