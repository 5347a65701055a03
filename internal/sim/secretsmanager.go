package sim

import (
	"cmp"
	"strings"
	"time"
)

// managedSecret is a secret of Secrets Manager. The simulator keeps no value for it.
type managedSecret struct {
	name, arn, version        string
	created, changed, deleted time.Time
}

// PutManagedSecret makes a Secrets Manager secret, or gives it a new value, and returns its ARN.
func (s *Sim) PutManagedSecret(name string) string {
	defer s.enter()()
	now, dice := s.stamp(), newDice(s, "secret "+name)
	secret := s.secretsManager.secrets[name]
	if secret == nil {
		secret = &managedSecret{name: name, arn: s.arn("secretsmanager", "secret:"+name+"-"+dice.letters(6)), created: now}
		s.secretsManager.secrets[name] = secret
	}
	secret.version, secret.changed, secret.deleted = newDice(s, name+now.String()).uuid(), now, time.Time{}
	return secret.arn
}

// DeleteManagedSecret schedules a secret's deletion. It is still described, but no task can read it.
func (s *Sim) DeleteManagedSecret(name string) {
	defer s.enter()()
	secret := s.secretsManager.secrets[name]
	secret.changed = s.stamp()
	secret.deleted = secret.changed
}

// find returns a secret by its name, its ARN, or its ARN less the six random characters.
func (api *secretsManagerAPI) find(id string) *managedSecret {
	name, isARN := strings.CutPrefix(id, api.sim.arn("secretsmanager", "secret:"))
	const suffix = len("-AbCdEf")
	if isARN && len(name) > suffix {
		if secret := api.secrets[name[:len(name)-suffix]]; secret != nil && secret.arn == id {
			return secret
		}
	}
	return api.secrets[name]
}

// secretFailure says why a task cannot read the Secrets Manager secret that valueFrom names. A
// secret of another account or Region is beyond the simulator, and is taken to be there.
func (api *secretsManagerAPI) secretFailure(valueFrom string) string {
	prefix := api.sim.arn("secretsmanager", "secret:")
	rest, here := strings.CutPrefix(valueFrom, prefix)
	if !here {
		return ""
	}
	name, _, _ := strings.Cut(rest, ":") // a JSON key, a stage and a version may follow
	var cause string
	switch secret := api.find(prefix + name); {
	case secret == nil:
		cause = "ResourceNotFoundException: " + secretNotFound
	case !secret.deleted.IsZero():
		cause = "InvalidRequestException: You can't perform this operation on the secret because it was marked for deletion."
	default:
		return ""
	}
	return "ResourceInitializationError: unable to pull secrets or registry auth: execution resource retrieval failed: " +
		"unable to retrieve secret from asm: service call has been retried 1 time(s): failed to fetch secret " + prefix + name +
		" from secrets manager: " + cause
}

const secretNotFound = "Secrets Manager can't find the specified secret."

type secretsInput struct{ SecretID string }

// secretsManagerAPI is Secrets Manager.
type secretsManagerAPI struct {
	sim     *Sim
	secrets map[string]*managedSecret
}

func (api *secretsManagerAPI) operations() operations[secretsInput] {
	return operations[secretsInput]{"DescribeSecret": api.describeSecret}
}

func (api *secretsManagerAPI) describeSecret(in *secretsInput) (obj, error) {
	if in.SecretID == "" || len(in.SecretID) > 2048 {
		return nil, refuse("ValidationException", "1 validation error detected: Value at 'secretId' failed to satisfy constraint: Member must have length between 1 and 2048")
	}
	secret := api.find(in.SecretID)
	if secret == nil || api.sim.caller.Region != api.sim.region {
		return nil, refuse("ResourceNotFoundException", secretNotFound)
	}
	return obj{
		"ARN": secret.arn, "Name": secret.name, "CreatedDate": secret.created, "LastChangedDate": secret.changed,
		"DeletedDate": secret.deleted, "VersionIdsToStages": obj{secret.version: []string{"AWSCURRENT"}},
	}, nil
}

func (api *secretsManagerAPI) needs(op string, in *secretsInput) []need {
	s := api.sim
	resource := in.SecretID
	if secret := api.find(in.SecretID); secret != nil {
		resource = secret.arn
	} else if !strings.HasPrefix(resource, "arn:") {
		resource = "arn:aws:secretsmanager:" + cmp.Or(s.caller.Region, s.region) + ":" + s.account + ":secret:" + resource + "-000000"
	}
	return on("secretsmanager:"+op, nil, resource)
}
