package vars

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// shortestUnused leaves out values so short that masking them unused would garble other text.
const shortestUnused = 8

// shortestSuspect does so for a value whose name says that it is a secret.
const shortestSuspect = 6

// Sensitive lists the values to mask even where no placeholder uses them, since an earlier revision
// may hold them.
func (s Set) Sensitive() (values []string) {
	for name, value := range s {
		if value.Sensitive {
			values = append(append(values, value.Text), leaves(value.Tree)...)
		} else {
			values = append(values, Suspects([]string{name + "=" + value.Text})...)
		}
	}
	return slices.DeleteFunc(values, func(text string) bool { return len(text) < shortestUnused })
}

// Suspects lists the secrets of a process environment.
func Suspects(environ []string) (values []string) {
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= shortestSuspect && IsSecret(name, value) {
			values = append(values, secretsIn(value)...)
		}
	}
	return values
}

var secretGrammar = sync.OnceValue(func() (g struct{ wordStart, name, about, amount, uuid, pagerKey *regexp.Regexp }) {
	const secret = `(token|secret|password|passwd|passphrase|(^|_|db)pass|_pwd|_pat|(^|_|api|access|secret|private|license|master)key|credential)`
	g.wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	g.name = regexp.MustCompile(secret + `s?([^a-z]|$)`)
	g.about = regexp.MustCompile(`(_(arn|name|id|path|prefix|file|dir|url|uri|endpoint|host|region|header|type|ttl|expiry|expires(_in)?|expiration|` +
		`lifetime|timeout|duration|issuer|audience|scopes?|algorithm|alg|backend|provider|store|manager|bucket|table|version|length|size|mode|policy|format)|` +
		`(^|_)(public|publishable|partition|sort|cache|object|s3|kms)_key)$`)
	g.amount = regexp.MustCompile(secret + `(s|[^a-z].*)$`)
	g.pagerKey = regexp.MustCompile(`^[0-9A-Za-z]{32}$`)
	g.uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	return g
})

// IsSecret reports whether a variable holds a secret: its name says so, or its value has a password. One that
// only says something about a secret, as DB_SECRET_ARN or TOKEN_TTL does, holds none.
func IsSecret(name, value string) bool {
	g := secretGrammar()
	if len(Passwords(value)) > 0 {
		return true
	}
	name = strings.ToLower(strings.NewReplacer("-", "_", ".", "_").Replace(g.wordStart.ReplaceAllString(name, "${1}_$2")))
	switch {
	case value == "", isARN(value), isBoolean(value):
		return false
	case strings.Trim(value, "0123456789") == "" && len(value) < shortestUnused && g.amount.MatchString(name): // MAX_TOKENS=4096
		return false
	case strings.HasSuffix(name, "secret_id"): // Vault's is a credential, and Secrets Manager's a name
		return g.uuid.MatchString(value)
	case strings.HasSuffix(name, "routing_key"): // PagerDuty's is a credential, and a message broker's a name
		return g.pagerKey.MatchString(value)
	}
	return g.name.MatchString(name) && !g.about.MatchString(name)
}

func isBoolean(value string) bool {
	return slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(value))
}

func isARN(value string) bool { return strings.HasPrefix(value, "arn:") }

// secretsIn gives a secret, and any password in it, which an app may print alone. A password that is also the
// user's or the scheme's name would garble other text.
func secretsIn(value string) []string {
	secrets := []string{value}
	for _, span := range Passwords(value) {
		if password := value[span[0]:span[1]]; len(password) >= shortestSuspect && strings.Count(value, password) == 1 {
			secrets = append(secrets, password)
		}
	}
	return secrets
}

// Mask hides values in a message, as they are and as %q spells them.
func Mask(values []string) *strings.Replacer {
	var pairs []string
	// The longest comes first, since one value may begin with another.
	for _, value := range slices.SortedFunc(slices.Values(values), func(a, b string) int { return len(b) - len(a) }) {
		quoted := strconv.Quote(value)
		pairs = append(pairs, value, "***", quoted[1:len(quoted)-1], "***")
	}
	return strings.NewReplacer(pairs...)
}
