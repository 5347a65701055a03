package sim

import "slices"

type volume struct {
	Name               string
	ConfiguredAtLaunch bool
}

// volumeConfiguration is what RunTask is told of a volume that is configured at launch.
type volumeConfiguration struct {
	Name             string
	ManagedEBSVolume struct {
		RoleArn           string
		SizeInGiB         int
		SnapshotID        string
		TagSpecifications []struct{ PropagateTags string }
	}
}

// volumeConfigurations gives each volume that is configured at launch an EBS volume, as the
// service's owner would have had to.
func (set *taskSet) volumeConfigurations() any {
	v := set.service
	var configs []obj
	for _, vol := range set.definition.Volumes {
		if vol.ConfiguredAtLaunch {
			configs = append(configs, obj{"name": vol.Name, "managedEBSVolume": obj{
				"roleArn": v.sim.iam.roleARN("ecsInfrastructureRole"), "sizeInGiB": 20, "volumeType": "gp3", "encrypted": true,
				"tagSpecifications": when(v.spec.PropagateTags != "", []obj{{"resourceType": "volume", "propagateTags": v.spec.PropagateTags}}),
			}})
		}
	}
	return when(configs != nil, configs)
}

// takesVolumes says why RunTask refuses these volume configurations.
func (d *taskDefinition) takesVolumes(configs []volumeConfiguration) error {
	for _, vol := range d.Volumes {
		if vol.ConfiguredAtLaunch && !slices.ContainsFunc(configs, func(c volumeConfiguration) bool { return c.Name == vol.Name }) {
			return invalid("Task definition has configuredAtLaunch volume but no volume configuration provided at runtime.")
		}
	}
	for _, config := range configs {
		ebs := config.ManagedEBSVolume
		switch {
		case !slices.Contains(d.Volumes, volume{config.Name, true}):
			return invalid("Volume configuration provided but no matching configuredAtLaunch volume found in task definition.")
		case ebs.RoleArn == "", ebs.SizeInGiB == 0 && ebs.SnapshotID == "":
			return invalid("A managed EBS volume needs a role, and a size or a snapshot.")
		case len(ebs.TagSpecifications) > 0 && ebs.TagSpecifications[0].PropagateTags == "SERVICE":
			return invalid("Tags can be propagated from a service only when the service starts the task.")
		}
	}
	return nil
}
