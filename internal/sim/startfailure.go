package sim

import (
	"path"
	"strings"
)

// This file says why a task cannot start, in the words that real accounts have given.

const (
	cannotInitialize = "ResourceInitializationError: unable to pull secrets or registry auth: "
	cannotRetrieve   = cannotInitialize + "execution resource retrieval failed: "
)

// startFailure is why the task cannot start, if it cannot.
func (t *task) startFailure() string {
	for i, c := range t.definition.ContainerDefinitions {
		if reason := t.sim.tasks.secretsFailure(c); reason != "" {
			return reason
		}
		if reason := ec2PullFailure(t.containers[i].behaviour); reason != "" && t.placement.LaunchType == "EC2" {
			return reason
		}
		if reason := fargatePullFailure(t.containers[i].behaviour, c.Image); reason != "" {
			return reason
		}
		if group, _ := t.logStream(i); group != nil && group.deleted {
			return "CannotStartContainerError: failed to initialize logging driver: failed to create Cloudwatch log stream: " +
				"ResourceNotFoundException: The specified log group does not exist."
		}
	}
	return ""
}

// failToStart stops the task. On EC2, only the container says why its image could not be pulled.
func (t *task) failToStart(reason string) {
	for i, c := range t.containers {
		if reason == ec2PullFailure(c.behaviour) {
			t.containers[i].reason, reason = reason, "Task failed to start"
		}
	}
	t.fail("TaskFailedToStart", reason)
}

func ec2PullFailure(b Behaviour) string {
	switch b {
	case Unpullable:
		return "CannotPullImageManifestError: manifest unknown: Requested image not found"
	case Unreachable:
		return "CannotPullContainerError: API error (500): Get https://registry-1.docker.io/v2/: net/http: " +
			"request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)\n"
	default:
		return ""
	}
}

func (api *taskAPI) secretsFailure(c containerDefinition) string {
	s := api.sim
	var missing []string
	for _, secret := range c.Secrets {
		parts := strings.Split(secret.ValueFrom, ":") // a JSON key, a stage and a version follow the seven parts of a secret's ARN
		if len(parts) > 7 && len(parts) != 10 && parts[2] == "secretsmanager" {
			return cannotRetrieve + "unable to retrieve secret from asm: service call has been retried 1 time(s): " +
				"secrets manager: failed to retrieve secret from " + secret.ValueFrom + ": unexpected ARN format with parameters when trying to retrieve ASM secret"
		}
		if reason := s.secretsManager.secretFailure(secret.ValueFrom); reason != "" {
			return reason
		}
		switch p, _ := s.ssm.parameter(secret.ValueFrom); {
		case len(parts) > 7 && parts[2] == "secretsmanager" && strings.Contains(parts[7], "missing"):
			return cannotRetrieve + "unable to retrieve secret from asm: service call has been retried 1 time(s): " +
				"retrieved secret from Secrets Manager did not contain json key " + parts[7]
		case p == nil && !strings.Contains(secret.ValueFrom, ":secretsmanager:"):
			missing = append(missing, strings.TrimPrefix(secret.ValueFrom, s.arn("ssm", "parameter")))
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return cannotRetrieve + "unable to retrieve secrets from ssm: service call has been retried 1 time(s): invalid ssm parameters: " + strings.Join(missing, ",")
}

func fargatePullFailure(b Behaviour, ref string) string {
	const cannotPull = "CannotPullContainerError: pull image manifest has been retried 1 time(s): "
	unresolved := cannotPull + "failed to resolve ref " + ref + ": "
	switch repository, _, _ := splitImage(ref); {
	case strings.HasPrefix(repository, "docker.io/") && strings.Contains(repository, "missing"):
		return unresolved + "pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed"
	case b == Unpullable:
		return unresolved + ref + ": not found"
	case b == WrongPlatform:
		return cannotPull + "image Manifest does not contain descriptor matching platform 'linux/amd64'"
	case b == PullDenied:
		return unresolved + "unexpected status from HEAD request: 403 Forbidden"
	case b == PullFlaky:
		return unresolved + "failed to do request: dial tcp 10.0.0.2:443: i/o timeout"
	case b == Unreachable:
		return cannotInitialize + "The task cannot pull registry auth from Amazon ECR: There is a connection issue between the task and Amazon ECR. " +
			"Check your task network configuration. operation error ECR: GetAuthorizationToken, exceeded maximum number of attempts, 3"
	default:
		return ""
	}
}

// unassumableRole is the definition's role that ECS cannot assume, if it has one.
func (d *taskDefinition) unassumableRole() string {
	for _, role := range []string{d.ExecutionRoleArn, d.TaskRoleArn} {
		if strings.Contains(path.Base(role), "missing") {
			return role
		}
	}
	return ""
}

func cannotAssume(role string) string {
	return "ECS was unable to assume the role '" + role + "' that was provided for this task. Please verify that the role being passed has " +
		"the proper trust relationship and permissions and that your IAM user has permissions to pass this role."
}
