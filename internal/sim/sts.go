package sim

import (
	"net/url"
	"strings"
	"time"
)

// session is who an access key belongs to.
type session struct{ account, arn string }

// stsAPI is STS.
type stsAPI struct {
	sim      *Sim
	sessions map[string]session
}

func (api *stsAPI) operations() operations[url.Values] {
	return operations[url.Values]{
		"GetCallerIdentity": api.getCallerIdentity,
		"AssumeRole":        api.assumeRole,
	}
}

func (api *stsAPI) identity() session {
	s := api.sim
	if s.caller.request != nil {
		if assumed, ok := api.sessions[s.caller.accessKey]; ok {
			return assumed
		}
	}
	return session{s.account, "arn:aws:sts::" + s.account + ":assumed-role/deployer/pipeline"}
}

func (api *stsAPI) getCallerIdentity(*url.Values) (obj, error) {
	who := api.identity()
	return obj{"Account": who.account, "Arn": who.arn, "UserId": "AROASIMULATED:" + lastSegment(who.arn)}, nil
}

func (api *stsAPI) assumeRole(in *url.Values) (obj, error) {
	role, name := strings.Split(in.Get("RoleArn"), ":"), in.Get("RoleSessionName")
	if len(role) != 6 || !strings.HasPrefix(role[5], "role/") || len(name) < 2 || len(name) > 64 {
		return nil, refuse("ValidationError", "RoleArn must be a role's ARN, and RoleSessionName have 2 to 64 characters.")
	}
	key := api.sim.door.issueKey()
	api.sessions[key] = session{role[4], "arn:aws:sts::" + role[4] + ":assumed-role/" + lastSegment(role[5]) + "/" + name}
	return obj{
		"AssumedRoleUser": obj{"Arn": api.sessions[key].arn, "AssumedRoleId": "AROASIMULATED:" + name},
		"Credentials": obj{
			"AccessKeyId": key, "SecretAccessKey": "simulated", "SessionToken": "simulated", "Expiration": api.sim.now.Add(time.Hour),
		},
	}, nil
}
