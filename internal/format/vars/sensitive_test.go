package vars

import (
	"slices"
	"strings"
	"testing"
)

func TestIsSecret(t *testing.T) {
	for want, entries := range map[bool][]string{
		true: {
			"GITHUB_TOKEN=x", "AWS_SECRET_ACCESS_KEY=x", "PGPASSWORD=x", "DB_PASS=1234", "MYSQL_PWD=x", "SECRET_KEY_BASE=x", "apiKey=x", "APIKEY=x",
			"db.password=x", "STRIPE_KEY_2=x", "GCP_CREDENTIALS={}", "DB=postgres://shop:p@ss@db/shop", "TOKEN_URL=https://:x@auth",
			"A=postgres://u:pa/ss@h", "B=jdbc:mysql://h/db?user=u&password=x", "C=Server=h;Password=x", "DBPASS=x", "PASS=x", "GITHUB_PAT=x", "API_TOKEN_PROD=x",
			"HOOK=https://hooks.slack.com/services/T0/B0/x", "VAULT_SECRET_ID=6a174c20-f6de-a53c-74d2-6018fcceff64",
		},
		false: {
			"KMS_KEY_ID=alias/shop", "DB_SECRET=arn:aws:secretsmanager:x", "SECRET_NAME=db", "TOKEN_URL=https://auth:8443/a@b", "KEYCLOAK_REALM=x",
			"MONKEY=x", "BYPASS=x", "MAX_TOKENS=4096", "PASSWORD_MIN_LENGTH=12", "USE_TOKEN=true", "STRIPE_PUBLISHABLE_KEY=pk", "SORT_KEY=id",
			"API_TOKEN=", "REPO=ssh://git@example.com/shop", "IMAGE=shop/web:1@sha256:abc", "TOKENIZER=bert",
			"DB_SECRET_ID=prod/db", "TOKEN_ISSUER=shop", "TOKEN_AUDIENCE=web", "TOKEN_LIFETIME=15m", "SECRETS_BACKEND=ssm", "JWT_KEY_ALGORITHM=RS256", "URL_PATTERN=x",
		},
	} {
		for _, entry := range entries {
			if name, value, _ := strings.Cut(entry, "="); IsSecret(name, value) != want {
				t.Errorf("%s: want %v", entry, want)
			}
		}
	}
}

func TestSuspectsIncludeThePasswordOfAURL(t *testing.T) {
	got := Suspects([]string{"A=redis://:long-password@cache", "B=postgres://postgres:postgres@db", "TOKEN=short", "C=nothing-to-hide"})
	if want := []string{"redis://:long-password@cache", "long-password", "postgres://postgres:postgres@db"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
