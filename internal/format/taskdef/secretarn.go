package taskdef

import "strings"

// SecretARNFault says why no task could read a valueFrom that names a Secrets Manager secret, or
// gives "". ECS registers such a definition all the same.
func SecretARNFault(valueFrom string) string {
	const plain, withKey = 7, 10 // ARN:json-key:version-stage:version-id
	switch fields := strings.Split(valueFrom, ":"); {
	case len(fields) <= plain || len(fields) == withKey || fields[0] != "arn" || fields[2] != "secretsmanager":
		return ""
	case len(fields) < withKey:
		return "has too few colons after its JSON key, so no task could start; write " + valueFrom + strings.Repeat(":", withKey-len(fields))
	}
	return "has too many colons, so no task could start; write ARN:KEY:: or ARN:KEY:STAGE:VERSION"
}
