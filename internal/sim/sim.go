package sim

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"time"
)

// Sim is one account in one Region. It is safe for concurrent use.
type Sim struct {
	account, region string
	seed            uint64
	timings         Timings
	unsure          Unsure

	mu sync.Mutex
	// inAfter is true while a function given to After runs; requests wait on idle for its end.
	inAfter bool
	idle    *sync.Cond
	clock
	random dice

	door             *frontDoor
	caller           caller
	remembersReplies bool

	ecs         *ecsAPI
	definitions *definitionAPI
	deployments *serviceDeploymentAPI
	tasks       *taskAPI

	cloudFormation *cloudFormationAPI
	cloudWatch     *cloudWatchAPI
	codeDeploy     *codeDeployAPI
	ecr            *ecrAPI
	elb            *elbAPI
	eventBridge    *eventBridgeAPI
	iam            *iamAPI
	logs           *logsAPI
	s3             *s3API
	scheduler      *schedulerAPI
	secretsManager *secretsManagerAPI
	ssm            *ssmAPI
	sts            *stsAPI
}

// New returns an account that holds only the empty cluster [DefaultCluster].
func New(opts Options) *Sim {
	s := &Sim{
		account: cmp.Or(opts.Account, DefaultAccount), region: cmp.Or(opts.Region, DefaultRegion),
		seed: opts.Seed, timings: opts.Timings.Scaled(1), unsure: opts.Unsure, clock: newClock(),
	}
	s.idle = sync.NewCond(&s.mu)
	s.random = newDice(s, "account")

	s.ecs = &ecsAPI{sim: s, clusters: map[string]*cluster{}}
	s.definitions = &definitionAPI{sim: s, families: map[string][]*taskDefinition{}}
	s.deployments = &serviceDeploymentAPI{sim: s, byARN: map[string]*serviceDeployment{}, revisions: map[string]*taskSet{}}
	s.tasks = &taskAPI{sim: s, byID: map[string]*task{}, jobTokens: map[string]jobRequest{}}

	s.cloudFormation = &cloudFormationAPI{sim: s, stacks: map[string]Stack{}}
	s.cloudWatch = &cloudWatchAPI{sim: s, alarms: map[string]*alarm{}}
	s.codeDeploy = &codeDeployAPI{
		sim: s, unscoped: opts.UnscopedCodeDeploy,
		applications: map[string][]*deploymentGroup{}, deployments: map[string]*codeDeployment{}, appSpecs: map[string]string{},
	}
	s.ecr = &ecrAPI{sim: s, tags: map[string]*image{}, digests: map[string]*image{}, imageWords: map[*image][]string{}}
	s.elb = &elbAPI{sim: s, targetGroups: map[string]*targetGroup{}}
	s.eventBridge = &eventBridgeAPI{sim: s}
	s.iam = &iamAPI{sim: s}
	s.logs = &logsAPI{sim: s, groups: map[string]*logGroup{}}
	s.s3 = &s3API{sim: s, buckets: map[string]*objectBucket{}}
	s.scheduler = &schedulerAPI{sim: s}
	s.secretsManager = &secretsManagerAPI{sim: s, secrets: map[string]*managedSecret{}}
	s.ssm = &ssmAPI{sim: s, parameters: map[string]*parameter{}}
	s.sts = &stsAPI{sim: s, sessions: map[string]session{}}

	s.door = newFrontDoor(s, opts)
	s.ecs.addCluster(DefaultCluster)
	return s
}

// After runs f once d has passed on the simulator's clock. That happens inside the first use of
// the simulator after that moment, so f may set the scene but must neither sleep nor call the API.
func (s *Sim) After(d time.Duration, f func()) {
	defer s.enter()()
	s.after(d, func() {
		s.live, s.inAfter = true, true
		s.mu.Unlock()
		f()
		s.mu.Lock()
		s.inAfter = false
		s.idle.Broadcast()
	})
}

// Skip puts AWS's clock ahead of its callers' by d, and plays what happens in that time.
func (s *Sim) Skip(d time.Duration) {
	defer s.enter()()
	s.skipped += d
}

// enter locks the simulator and brings it up to date. It returns the unlock.
func (s *Sim) enter() (leave func()) {
	s.mu.Lock()
	if !s.inAfter {
		s.advance()
	}
	return s.mu.Unlock
}

func (s *Sim) arn(service, resource string) string {
	return "arn:aws:" + service + ":" + s.region + ":" + s.account + ":" + resource
}

// must is for set-up calls, where a refusal is a mistake in the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic("sim: " + err.Error())
	}
	return value
}

// dice is a seeded source of ids and delays. Each service has its own, so that what it does
// depends neither on other services nor on how often it is read.
type dice struct {
	*rand.Rand
	jitter float64
}

func newDice(s *Sim, name string) dice {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return dice{rand.New(rand.NewPCG(s.seed, hash.Sum64())), max(s.timings.Jitter, 0)}
}

func (d dice) about(mean time.Duration) time.Duration {
	return time.Duration(float64(mean) * (1 + d.jitter*(2*d.Float64()-1)))
}

func (d dice) digits() string { return fmt.Sprintf("%019d", d.Int64()) }
func (d dice) hex() string    { return fmt.Sprintf("%016x%016x", d.Uint64(), d.Uint64()) }

func (d dice) uuid() string {
	h := d.hex()
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

func (d dice) letters(n int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	id := make([]byte, n)
	for i := range id {
		id[i] = alphabet[d.IntN(len(alphabet))]
	}
	return string(id)
}
