package sim

import "cmp"

// throughFireLens models Fluent Bit's cloudwatch_logs output. The group is nil for any other.
func (t *task) throughFireLens(container int, lines []string) (group *logGroup, stream string, records []string) {
	c := t.definition.ContainerDefinitions[container]
	options := c.LogConfiguration.Options
	if c.LogConfiguration.LogDriver != "awsfirelens" || options["Name"] != "cloudwatch_logs" {
		return nil, "", nil
	}
	stream = cmp.Or(options["log_stream_name"], options["log_stream_prefix"]+c.Name+"-firelens-"+t.id)
	return t.sim.logs.assumeLogGroup(options["log_group_name"]), stream, mapped(lines, func(line string) string {
		if options["log_key"] == "log" {
			return line
		}
		return string(appendJSON(nil, obj{"container_id": t.runtimeID(container), "container_name": c.Name, "source": "stderr", "log": line}))
	})
}
