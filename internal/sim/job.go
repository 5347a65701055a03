package sim

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// job is what a one-off task was asked to run.
type job struct {
	overrides json.RawMessage
	container int
	command   []string
	stoppedBy Actor
}

// jobRequest is a RunTask call, kept for its client token.
type jobRequest struct {
	input string
	tasks []*task
}

var validStartedBy = regexp.MustCompile(`^[a-zA-Z0-9/_-]{0,128}$`)

func (api *taskAPI) runTask(in *ecsInput) (obj, error) {
	s := api.sim
	input := string(must(json.Marshal(in)))
	if earlier, repeated := api.jobTokens[in.ClientToken]; repeated && in.ClientToken != "" {
		if earlier.input != input {
			return nil, refuse("ConflictException", "The RunTask request could not be processed due to conflicts.")
		}
		return obj{"tasks": mapped(earlier.tasks, (*task).view), "failures": []obj{}}, nil
	}
	c, err := s.ecs.cluster(in.Cluster)
	if err != nil {
		return nil, err
	}
	d, err := s.definitions.find(in.TaskDefinition)
	if err != nil {
		return nil, clientError("TaskDefinition not found.")
	}
	work, err := api.parseJob(in, d)
	if err != nil {
		return nil, err
	}
	images := s.ecr.resolve(d)
	if images[d.app()].behaviour == Unplaceable {
		return obj{"tasks": []obj{}, "failures": []obj{{"arn": s.arn("ecs", "container-instance/"+s.random.hex()), "reason": "RESOURCE:MEMORY"}}}, nil
	}
	var tasks []*task
	for range *cmp.Or(in.Count, new(1)) {
		t := api.newTask(c, d, images, newDice(s, "job "+strconv.Itoa(len(api.jobs))), 1)
		t.job, t.startedBy, t.group = new(work), in.StartedBy, cmp.Or(in.Group, "family:"+d.Family)
		t.placement, t.tags = in.placement, slices.Concat(choose(in.PropagateTags == "TASK_DEFINITION", d.tags, nil), in.Tags)
		t.launch()
		api.jobs, tasks = append(api.jobs, t), append(tasks, t)
	}
	api.jobTokens[in.ClientToken] = jobRequest{input, tasks}
	return obj{"tasks": mapped(tasks, (*task).view), "failures": []obj{}}, nil
}

func (api *taskAPI) parseJob(in *ecsInput, d *taskDefinition) (job, error) {
	work := job{overrides: in.Overrides, container: d.app()}
	switch awsvpc := d.NetworkMode == "awsvpc"; {
	case !api.sim.definitions.usable(d):
		return work, invalid("TaskDefinition is inactive")
	case in.LaunchType != "" && len(in.CapacityProviderStrategy) > len("[]"):
		return work, invalid("You may choose a capacity provider or a launch type but not both.")
	case awsvpc && in.NetworkConfiguration == nil:
		return work, invalid("Network Configuration must be provided when networkMode 'awsvpc' is specified.")
	case !awsvpc && in.NetworkConfiguration != nil:
		return work, invalid("Network Configuration is not valid for the given networkMode of this task definition.")
	case d.fits(in.placement) != nil:
		return work, d.fits(in.placement)
	case in.LaunchType == "EC2" && in.PlatformVersion != "":
		return work, invalid("The platform version must be null when specifying an EC2 launch type.")
	case d.unassumableRole() != "":
		return work, clientError("%s", cannotAssume(d.unassumableRole()))
	case in.PropagateTags == "SERVICE":
		return work, invalid("Tags can be propagated from a service only when the service starts the task.")
	case !validStartedBy.MatchString(in.StartedBy):
		return work, invalid("startedBy can have up to 128 letters, numbers, hyphens, underscores and forward slashes.")
	case in.Count != nil && (*in.Count < 1 || *in.Count > 10):
		return work, invalid("count must be between 1 and 10.")
	case len(in.Overrides) > 8192:
		return work, invalid("Container Overrides length must be at most 8192")
	case in.Tags != nil && len(in.Tags) == 0:
		return work, clientError("Tags can not be empty.")
	}
	var overrides struct {
		CPU, Memory        string
		ContainerOverrides []struct {
			Name    string
			Command []string
		}
	}
	if in.Overrides != nil && json.Unmarshal(in.Overrides, &overrides) != nil {
		return work, refuse("SerializationException", "overrides is malformed.")
	}
	cpu, memory := cmp.Or(overrides.CPU, d.CPU), cmp.Or(overrides.Memory, d.Memory)
	if overrides.CPU+overrides.Memory != "" && in.LaunchType == "FARGATE" && !isFargateSize(cpu, memory) {
		return work, invalid("No Fargate configuration exists for given values: %s CPU, %s memory.", cpu, memory)
	}
	for _, override := range overrides.ContainerOverrides {
		i := d.container(override.Name)
		if i < 0 {
			return work, invalid("Override for container named %s is not a container in the TaskDefinition.", override.Name)
		}
		if len(override.Command) > 0 {
			work.container, work.command = i, override.Command
		}
	}
	_, err := withTags(nil, in.Tags)
	return work, cmp.Or(err, d.takesVolumes(in.VolumeConfigurations))
}

// runJob is the life of a one-off task once it is RUNNING.
func (t *task) runJob() {
	i := t.job.container
	line := strings.Join(t.job.command, " ")
	t.log(i, 0, "running "+cmp.Or(line, "the image's command"))
	if t.job.command == nil && t.does(Crash, CrashLate, OOM) {
		t.in(t.crashTakes, func() { t.crash(i, t.containers[i].behaviour) })
		return
	}
	var takes time.Duration
	code, killed := 0, false
	for statement := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ';' || r == '&' }) {
		if _, text, ok := strings.Cut(statement, "echo "); ok {
			t.in(takes, func() { t.log(i, 0, strings.TrimSpace(text)) })
			continue
		}
		words := strings.Fields(statement)
		takes += t.sim.timings.minutes(numberAfter("sleep", words)) / 60
		failing := slices.Contains(words, "false") || strings.Contains(statement, "fail")
		code, killed = cmp.Or(code, numberAfter("exit", words), count(failing)), killed || slices.Contains(words, "oom")
	}
	t.in(cmp.Or(takes, t.sim.timings.Job), func() {
		if killed {
			t.crash(i, OOM)
			return
		}
		t.logLast(i, choose(code == 0, "done", "error: the command failed"))
		t.exit(i, code)
	})
}

func numberAfter(word string, words []string) int {
	if i := slices.Index(words, word); i >= 0 && i+1 < len(words) {
		n, _ := strconv.Atoi(words[i+1]) // anything else counts as 0
		return n
	}
	return 0
}

// Jobs returns every one-off task, oldest first.
func (s *Sim) Jobs() []Job {
	defer s.enter()()
	return mapped(s.tasks.jobs, func(t *task) Job {
		c := t.containers[t.job.container]
		return Job{
			Task: t.arn(), TaskDefinition: t.definition.arn, Command: t.job.command, StartedBy: t.startedBy, StoppedBy: t.job.stoppedBy,
			ExitCode: choose(c.exited, c.exitCode, -1), CreatedAt: t.createdAt, StoppedAt: t.stoppedAt,
		}
	})
}
