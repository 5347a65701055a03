package awsapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// CredentialsError means that no credentials could be had, so the call was never sent.
type CredentialsError struct{ Err error }

func (e *CredentialsError) Error() string { return "no usable AWS credentials: " + e.Err.Error() }
func (e *CredentialsError) Unwrap() error { return e.Err }

type httpReply interface {
	error
	HTTPStatusCode() int
}

type unsentError struct{ error }

func (e *unsentError) Unwrap() error { return e.error }

// Code is AWS's code for the error, or "" when AWS gave no answer.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Says reports whether AWS's message holds the lower-case text. Messages change, so keep it short.
func Says(err error, text string) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && strings.Contains(strings.ToLower(api.ErrorMessage()), text)
}

// IsDenied reports whether IAM refused the call.
func IsDenied(err error) bool {
	return slices.Contains([]string{"AccessDeniedException", "AccessDenied", "UnauthorizedOperation"}, Code(err))
}

// IsTransient reports whether the same call may succeed later.
func IsTransient(err error) bool {
	return IsThrottled(err) || neverConnected(err) || MayHaveApplied(err)
}

// IsRefusal reports whether a call failed in a way that repeating it would not cure.
func IsRefusal(err error) bool {
	return err != nil && !IsTransient(err) && !errors.Is(err, context.Canceled)
}

// MayHaveApplied reports whether a write that returned err may have taken effect all the same.
func MayHaveApplied(err error) bool {
	if _, unsent := errors.AsType[*unsentError](err); unsent || err == nil || neverConnected(err) || IsThrottled(err) {
		return false
	}
	if _, lost := errors.AsType[*smithyhttp.RequestSendError](err); lost {
		return true
	}
	if reply, ok := errors.AsType[httpReply](err); ok {
		status := reply.HTTPStatusCode()
		return status < 300 || status >= 500 // a redirect is as final as a refusal
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

func IsThrottled(err error) bool {
	code := Code(err)
	_, throttled := retry.DefaultThrottleErrorCodes[code]
	return (throttled && code != "LimitExceededException") || Says(err, "too many concurrent attempts")
}

func isExpired(err error) bool {
	return slices.Contains([]string{"ExpiredTokenException", "ExpiredToken", "RequestExpired"}, Code(err))
}

func neverConnected(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "dial"
}

var iamPrefixes = map[string]string{"CloudWatch Logs": "logs", "EventBridge": "events", "Elastic Load Balancing v2": "elasticloadbalancing"}

// Action names the IAM action of a failed call. A denial's own message wins, since it may name
// iam:PassRole or ecs:TagResource.
func Action(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		if named := regexp.MustCompile(`perform:? ([a-z0-9-]+:[A-Za-z]+)`).FindStringSubmatch(api.ErrorMessage()); named != nil {
			return named[1]
		}
	}
	call, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return ""
	}
	prefix, ok := iamPrefixes[call.ServiceID]
	if !ok {
		prefix = strings.ToLower(strings.ReplaceAll(call.ServiceID, " ", ""))
	}
	return prefix + ":" + call.OperationName
}

// Explain words an error for a person: the call, AWS's answer and the likely fix. What wrapped
// the AWS error stays in front, and any other error is given as it is.
func Explain(err error) string {
	call, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err.Error()
	}
	return strings.Replace(err.Error(), call.Error(), explainCall(call), 1)
}

func explainCall(call *smithy.OperationError) string {
	name := call.ServiceID + " " + call.OperationName
	if credentials, ok := errors.AsType[*CredentialsError](call); ok {
		return fmt.Sprintf("%s was not sent: %v", name, credentials)
	}
	answer := rootCause(call).Error()
	if api, ok := errors.AsType[smithy.APIError](call); ok {
		answer = api.ErrorCode() + ": " + api.ErrorMessage()
	} else if errors.Is(call, context.DeadlineExceeded) {
		answer = "no answer in time"
	} else if reply, ok := errors.AsType[httpReply](call); ok && reply.HTTPStatusCode() >= 300 {
		answer = fmt.Sprintf("HTTP %d, with a reply that is not in AWS's format", reply.HTTPStatusCode())
	}
	text := fmt.Sprintf("%s failed: %s", name, strings.TrimRight(answer, ". "))
	if fix := likelyFix(call); fix != "" {
		text += ". " + fix
	}
	return text
}

func likelyFix(err error) string {
	switch code := Code(err); {
	case IsDenied(err):
		return "Allow " + Action(err) + "; `ecsdeploy iam-policy` prints the whole policy"
	case isExpired(err):
		return "The credentials have expired: renew them"
	case code == "UnrecognizedClientException" || code == "InvalidClientTokenId" || code == "InvalidSignatureException":
		return "Check the credentials, and that the region is enabled for the account"
	case code == "ClusterNotFoundException":
		return "Check --cluster, the region and the account"
	case IsThrottled(err):
		return "Other callers share this rate limit: try again"
	case IsTransient(err) && !errors.Is(err, context.Canceled):
		return "Check the network and AWS's status, then try again"
	}
	return ""
}

func rootCause(err error) error {
	for {
		if _, network := err.(*net.OpError); network || errors.Unwrap(err) == nil { //nolint:errorlint // walks the chain itself
			return err
		}
		err = errors.Unwrap(err)
	}
}
