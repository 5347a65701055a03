package sim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

type image struct {
	digest    string
	behaviour Behaviour
	errorRate float64
}

func newImage(digest, tag string, b Behaviour) *image {
	return &image{digest, b, choose(strings.Contains(tag, ErrorsTag), 0.5, 0)}
}

// splitImage takes a reference apart. A registry in ECR is left out of the repository's name.
func splitImage(ref string) (repository, tag, digest string) {
	repository, digest, _ = strings.Cut(ref, "@")
	if colon := strings.LastIndexByte(repository, ':'); colon > strings.LastIndexByte(repository, '/') {
		repository, tag = repository[:colon], repository[colon+1:]
	}
	if host, rest, ok := strings.Cut(repository, "/"); ok && strings.Contains(host, ".dkr.ecr.") {
		repository = rest
	}
	return repository, cmp.Or(tag, "latest"), digest
}

func (api *ecrAPI) find(ref string) *image {
	repository, tag, digest := splitImage(ref)
	if digest != "" {
		if api.digests[digest] == nil {
			api.digests[digest] = newImage(digest, tag, behaviourOfTag(tag))
		}
		return api.digests[digest]
	}
	name := repository + ":" + tag
	if api.tags[name] == nil {
		api.push(name, name, behaviourOfTag(tag))
	}
	return api.tags[name]
}

func (api *ecrAPI) push(name, content string, b Behaviour) *image {
	_, tag, _ := splitImage(name)
	pushed := newImage(fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))), tag, b)
	api.tags[name], api.digests[pushed.digest] = pushed, pushed
	return pushed
}

// PushImage points a tag at a new image and returns its digest. The old image stays.
func (s *Sim) PushImage(ref string, b Behaviour) string {
	defer s.enter()()
	repository, tag, _ := splitImage(ref)
	s.ecr.pushes++
	return s.ecr.push(repository+":"+tag, fmt.Sprint(ref, " push ", s.ecr.pushes), b).digest
}

// SetBehaviour changes what an image does in tasks launched from now on, as a lost database would.
func (s *Sim) SetBehaviour(ref string, b Behaviour) {
	defer s.enter()()
	s.ecr.find(ref).behaviour = b
}

// DeleteImage removes an image, by tag or digest. Tasks that run it go on.
func (s *Sim) DeleteImage(ref string) { s.SetBehaviour(ref, Unpullable) }

// Digest returns the digest that a reference resolves to now.
func (s *Sim) Digest(ref string) string {
	defer s.enter()()
	return s.ecr.find(ref).digest
}

type ecrInput struct {
	RegistryID, RepositoryName string
	ImageIDs                   []struct{ ImageTag, ImageDigest string }
}

// ecrAPI stands for ECR and every other registry. A tag that nobody pushed or deleted exists
// all the same, with the behaviour that it names.
type ecrAPI struct {
	sim        *Sim
	tags       map[string]*image // by repository:tag
	digests    map[string]*image
	imageWords map[*image][]string
	pushes     int
	caches     []string // the prefixes of pull-through cache rules
}

func (api *ecrAPI) operations() operations[ecrInput] {
	return operations[ecrInput]{
		"DescribeImages":                api.describeImages,
		"DescribePullThroughCacheRules": api.describePullThroughCacheRules,
	}
}

// AddPullThroughCache makes the repositories under a prefix a cache of another registry. ECR
// finds none of their images, and tasks pull them all the same.
func (s *Sim) AddPullThroughCache(prefix string) {
	defer s.enter()()
	s.ecr.caches = append(s.ecr.caches, prefix)
}

func (api *ecrAPI) describePullThroughCacheRules(*ecrInput) (obj, error) {
	return obj{"pullThroughCacheRules": mapped(api.caches, func(prefix string) obj {
		return obj{"ecrRepositoryPrefix": prefix, "registryId": api.sim.account, "upstreamRegistryUrl": "public.ecr.aws"}
	})}, nil
}

func (api *ecrAPI) describeImages(in *ecrInput) (obj, error) {
	registryID := cmp.Or(in.RegistryID, api.sim.account)
	cached := slices.ContainsFunc(api.caches, func(prefix string) bool { return strings.HasPrefix(in.RepositoryName, prefix+"/") })
	if cached || strings.Contains(in.RepositoryName, "missing") {
		return nil, refuse("RepositoryNotFoundException", "The repository with name '%s' does not exist in the registry with id '%s'", in.RepositoryName, registryID)
	}
	var details []obj
	for _, id := range in.ImageIDs {
		ref := in.RepositoryName + ":" + id.ImageTag
		if id.ImageDigest != "" {
			ref += "@" + id.ImageDigest
		}
		found := api.find(ref)
		if found.behaviour == Unpullable {
			return nil, refuse("ImageNotFoundException",
				"The image with imageId {imageDigest:'%s', imageTag:'%s'} does not exist within the repository with name '%s' in the registry with id '%s'",
				cmp.Or(id.ImageDigest, "null"), cmp.Or(id.ImageTag, "null"), in.RepositoryName, registryID)
		}
		details = append(details, obj{
			"registryId": registryID, "repositoryName": in.RepositoryName, "imageDigest": found.digest,
			"imageTags": when(id.ImageTag != "", []string{id.ImageTag}), "imageStatus": "ACTIVE",
		})
	}
	return obj{"imageDetails": details}, nil
}

// tagWords gives the words of the tag under which an image was first seen.
func (api *ecrAPI) tagWords(img *image) []string {
	words, known := api.imageWords[img]
	if known {
		return words
	}
	for name, tagged := range api.tags {
		if tagged == img {
			_, tag, _ := splitImage(name)
			words = strings.Split(tag, "-")
		}
	}
	api.imageWords[img] = words
	return words
}

func (api *ecrAPI) resolve(d *taskDefinition) []*image {
	return mapped(d.ContainerDefinitions, func(c containerDefinition) *image { return api.find(c.Image) })
}
