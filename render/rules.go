package render

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// checkRules applies ECS's rules on how fields go together. A rule is an error only where ECS is
// known to refuse the registration. One that only the API's documentation states draws a warning.
func (d *draft) checkRules() {
	const mostTags = 50
	for _, container := range d.containers() {
		d.checkMemory(container)
		d.checkNetwork(container)
		d.checkDependencies(container)
		d.checkMounts(container)
		d.checkLogging(container)
		d.checkRanges(container)
	}
	for _, volume := range d.root.ItemsOf("volumes") {
		d.checkEFS(volume.Get("efsVolumeConfiguration"))
	}
	d.checkTotal("cpu", taskdef.CPUUnits, "cpu")
	d.checkTotal("memory", taskdef.MemoryMiB, "memoryReservation", "memory")
	d.checkRange(d.root.Get("ephemeralStorage"), "sizeInGiB", 21, 200)
	if tags := d.root.ItemsOf("tags"); len(tags) > mostTags {
		d.problems.Add(tags[mostTags].Position, "the task definition has %d tags, over ECS's limit of %d", len(tags), mostTags)
	}
	if d.needsFargate() {
		d.checkFargateTask()
	}
}

// doubt warns of a field that the template has. ECS has accepted those of a base.
func (d *draft) doubt(node *document.Node, format string, args ...any) {
	if node != nil && node.Line > 0 {
		d.warnings.Add(node.Position, format+", so ECS may refuse it", args...)
	}
}

// refuse reports a field, if it is there.
func (d *draft) refuse(node *document.Node, format string, args ...any) {
	if node != nil {
		d.problems.Add(node.Position, format, args...)
	}
}

func numberOf(owner *document.Node, member string) int {
	number, _ := strconv.Atoi(owner.TextOf(member))
	return number
}

func (d *draft) checkMemory(container *document.Node) {
	limit, reservation := numberOf(container, "memory"), numberOf(container, "memoryReservation")
	switch {
	case limit == 0 && reservation == 0 && d.root.Get("memory") == nil && !d.needsFargate():
		d.refuse(container, "container %q has neither memory nor memoryReservation, and the task has no memory; ECS needs one of them", container.TextOf("name"))
	case limit > 0 && reservation > limit:
		d.refuse(container.Get("memoryReservation"), "memoryReservation %d is more than the container's memory, %d", reservation, limit)
	}
}

// checkTotal adds up, for each container, the first of the members that it has.
func (d *draft) checkTotal(size string, parse func(string) (int, bool), members ...string) {
	total := 0
	for _, container := range d.containers() {
		if i := slices.IndexFunc(members, func(member string) bool { return numberOf(container, member) > 0 }); i >= 0 {
			total += numberOf(container, members[i])
		}
	}
	if available, known := parse(d.root.TextOf(size)); known && total > available {
		d.warnings.Add(d.root.Get(size).Position, "the containers reserve %d of %s, and the task has %d, so ECS may refuse it", total, size, available)
	}
}

func (d *draft) checkNetwork(container *document.Node) {
	mode := d.root.TextOf("networkMode")
	for _, mapping := range container.ItemsOf("portMappings") {
		host, own := numberOf(mapping, "hostPort"), numberOf(mapping, "containerPort")
		if (mode == "awsvpc" || mode == "host") && host != 0 && host != own {
			d.refuse(mapping.Get("hostPort"), "hostPort %d differs from containerPort %d, which networkMode %s does not allow; remove it", host, own, mode)
		}
	}
	switch mode {
	case "awsvpc":
		for _, member := range []string{"links", "hostname", "extraHosts"} {
			d.refuse(container.Get(member), "networkMode awsvpc does not allow %s; remove it", member)
		}
	case "none":
		d.doubt(container.Get("portMappings"), "networkMode none has no portMappings")
		fallthrough
	case "host":
		d.doubt(container.Get("links"), "links need networkMode bridge")
	}
}

func (d *draft) checkDependencies(container *document.Node) {
	for _, dependency := range container.ItemsOf("dependsOn") {
		name, condition := dependency.TextOf("containerName"), dependency.Get("condition")
		switch target := d.containerNamed(name, "dependsOn"); dependency.TextOf("condition") {
		case "COMPLETE", "SUCCESS":
			if isEssential(target) {
				d.refuse(condition, "%s waits for container %q to end, which would stop the task; give it essential: false", condition.Text, name)
			}
		case "HEALTHY":
			if target.Get("healthCheck") == nil {
				d.doubt(condition, "HEALTHY waits for container %q, which has no healthCheck", name)
			}
		}
	}
}

func (d *draft) checkMounts(container *document.Node) {
	volumes := namesOf(d.root.ItemsOf("volumes"))
	for _, mount := range container.ItemsOf("mountPoints") {
		if name := mount.TextOf("sourceVolume"); !volumes[name] {
			d.refuse(mount.Get("sourceVolume"), "the volume %q is mounted, but is not among the volumes; add it there, or remove the mount", name)
		}
	}
}

func (d *draft) checkLogging(container *document.Node) {
	logging := container.Get("logConfiguration")
	switch driver := logging.Get("logDriver"); logging.TextOf("logDriver") {
	case "awslogs":
		required := []string{"awslogs-group", "awslogs-region"}
		if d.needsFargate() {
			required = append(required, "awslogs-stream-prefix")
		}
		required = slices.DeleteFunc(required, func(option string) bool { return logging.Get("options").Get(option) != nil })
		if len(required) > 0 {
			d.doubt(driver, "the options of awslogs lack %s", strings.Join(required, " and "))
		}
	case "awsfirelens":
		if !slices.ContainsFunc(d.containers(), func(c *document.Node) bool { return c.Get("firelensConfiguration") != nil }) {
			d.doubt(driver, "awsfirelens needs a container with a firelensConfiguration")
		}
	}
}

func (d *draft) checkRanges(container *document.Node) {
	check := container.Get("healthCheck")
	if command := check.ItemsOf("command"); len(command) > 0 && !slices.Contains([]string{"CMD", "CMD-SHELL", "NONE"}, command[0].Text) {
		d.doubt(command[0], "a health check's command must begin with the item CMD or CMD-SHELL")
	}
	d.checkRange(check, "interval", 5, 300)
	d.checkRange(check, "timeout", 2, 60)
	d.checkRange(check, "retries", 1, 10)
	d.checkRange(check, "startPeriod", 0, 300)
	d.checkRange(container.Get("restartPolicy"), "restartAttemptPeriod", 60, 1800)
	d.checkRange(container.Get("linuxParameters"), "swappiness", 0, 100)
}

func (d *draft) checkRange(owner *document.Node, member string, least, most int) {
	if number := numberOf(owner, member); number < least || number > most {
		d.doubt(owner.Get(member), "%s is %d, outside the documented %d to %d", member, number, least, most)
	}
}

func (d *draft) checkEFS(efs *document.Node) {
	authorization := efs.Get("authorizationConfig")
	hasAccessPoint := authorization.Get("accessPointId") != nil
	if (hasAccessPoint || authorization.TextOf("iam") == "ENABLED") && efs.TextOf("transitEncryption") != "ENABLED" {
		d.refuse(authorization, "an EFS access point or IAM authorization needs transitEncryption ENABLED")
	}
	if hasAccessPoint && efs.TextOf("rootDirectory") != "/" {
		d.refuse(efs.Get("rootDirectory"), "with an EFS access point, rootDirectory must be / or left out")
	}
}

func (d *draft) checkFargateTask() {
	fargate := d.root.Get("requiresCompatibilities")
	if d.root.TextOf("networkMode") != "awsvpc" {
		d.refuse(fargate, "Fargate needs networkMode awsvpc")
	}
	if d.root.Get("cpu") == nil || d.root.Get("memory") == nil {
		d.refuse(fargate, "Fargate needs both cpu and memory at the top of the task definition")
	}
	for _, volume := range d.root.ItemsOf("volumes") {
		d.refuse(volume.Get("host").Get("sourcePath"), "Fargate has no host for a volume's sourcePath; remove it")
	}
	d.doubt(d.root.Get("ipcMode"), "Fargate does not support ipcMode")
	d.doubt(d.root.Get("placementConstraints"), "Fargate does not support placementConstraints")
	if d.root.TextOf("pidMode") == "host" {
		d.doubt(d.root.Get("pidMode"), "Fargate does not support pidMode host")
	}
	for _, container := range d.containers() {
		d.checkFargateContainer(container)
	}
}

func (d *draft) checkFargateContainer(container *document.Node) {
	logging := container.Get("logConfiguration")
	if d.root.Get("executionRoleArn") == nil {
		const message = "on Fargate, container %q needs an executionRoleArn in the task definition for %s"
		if logging.TextOf("logDriver") == "awslogs" {
			d.refuse(logging.Get("logDriver"), message, container.TextOf("name"), "awslogs")
		} else if strings.Contains(container.TextOf("image"), ".dkr.ecr.") {
			d.refuse(container, message, container.TextOf("name"), "its image in ECR")
		}
	}
	if container.TextOf("privileged") == "true" {
		d.refuse(container.Get("privileged"), "Fargate runs no privileged container")
	}
	if driver := logging.TextOf("logDriver"); !slices.Contains([]string{"awslogs", "splunk", "awsfirelens"}, driver) {
		d.doubt(logging.Get("logDriver"), "Fargate does not support the log driver %s", driver)
	}
	for _, member := range []string{"devices", "sharedMemorySize", "maxSwap", "swappiness"} {
		d.doubt(container.Get("linuxParameters").Get(member), "Fargate does not support %s", member)
	}
}
