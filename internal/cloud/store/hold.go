package store

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// Hold stops a service's releases from beginning.
type Hold struct {
	// By is the caller's ARN.
	By string `json:"by"`
	// Person is who set off the caller's job, where a CI system says.
	Person string    `json:"person,omitempty"`
	Since  time.Time `json:"since"`
	// Until is zero if only unhold ends it.
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason,omitempty"`
	// Rollback means that a way back placed it, so that it also stops a release that has begun.
	Rollback bool `json:"rollback,omitempty"`
}

// storedHold is lifted by overwriting, because SSM refuses a name for 30 s after it is deleted.
type storedHold struct {
	Held bool `json:"held"`
	Hold
}

// HoldName is that of the parameter for the service's hold.
func (s ServiceName) HoldName() string { return s.Path() + "hold" }

// String says who, when and why, to follow "is held".
func (h *Hold) String() string {
	text := "by " + Who(h.By, h.Person) + " since " + Timestamp(h.Since)
	if !h.Until.IsZero() {
		text += ", until " + Timestamp(h.Until)
	}
	return text + ": " + h.Reason
}

// Hold gives the hold in force, or nil. A value that is not ours counts as one, since whoever wrote
// it there can only have meant that.
func (s *Store) Hold(ctx context.Context, service ServiceName) (*Hold, error) {
	parameter, err := s.get(ctx, service.HoldName())
	if parameter == nil {
		return nil, err
	}
	value, written := aws.ToString(parameter.Value), aws.ToTime(parameter.LastModifiedDate)
	stored := storedHold{Held: true, Hold: Hold{Since: written}}
	if json.Unmarshal([]byte(value), &stored) != nil {
		return &Hold{Since: written, Reason: shortened(value)}, nil
	}
	if expired := !stored.Until.IsZero() && !time.Now().Before(stored.Until); expired || !stored.Held {
		return nil, nil
	}
	return &stored.Hold, nil
}

// PutHold replaces any hold that the service has.
func (s *Store) PutHold(ctx context.Context, service ServiceName, hold Hold) error {
	hold.Reason = shortened(hold.Reason)
	return s.put(ctx, service.HoldName(), storedHold{Held: true, Hold: hold})
}

// LiftHold ends the service's hold, and leaves a record of who did.
func (s *Store) LiftHold(ctx context.Context, service ServiceName, by string) error {
	return s.put(ctx, service.HoldName(), storedHold{Hold: Hold{By: by, Since: Now()}})
}

// Now is the time as it is stored.
func Now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// Outlasts reports whether the hold ends later than another.
func (h *Hold) Outlasts(other Hold) bool {
	return !other.Until.IsZero() && (h.Until.IsZero() || h.Until.After(other.Until))
}

// IsBusy reports whether SSM answered a read with throttling or a server error, so that a hold may be there.
func IsBusy(err error) bool {
	reply, answered := errors.AsType[*smithyhttp.ResponseError](err)
	return awsapi.IsThrottled(err) || (answered && reply.HTTPStatusCode() >= http.StatusInternalServerError)
}

// WhyUnread words the error of a read of holds.
func WhyUnread(err error) string {
	if awsapi.IsDenied(err) {
		return awsapi.Action(err) + " is denied on " + Root + "; iam-policy grants it"
	}
	return awsapi.Explain(err)
}

// UnreadHolds words the warning for a read of holds that failed.
func UnreadHolds(err error) string {
	return "holds cannot be read, so any hold goes unseen: " + WhyUnread(err)
}
